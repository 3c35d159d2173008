#include "tests/support/entrywise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/support/catch.hpp"

namespace vecfuse::test {

void check_entries(const Vector& actual, const Vector& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i, actual[i], expected[i]);
    const bool same = is_same(actual[i], expected[i]);
    CHECK((same || (std::isfinite(expected[i]) && std::abs(actual[i] - expected[i]) <= 1e-13 * std::abs(expected[i]))));
  }
}

void check_program(const std::string& text, const Data& data, const Vector& x, double value, const Vector& gradient) {
  const Program program = parse(text);
  const bool finite = std::ranges::all_of(gradient, [](double entry) { return std::isfinite(entry); });
  for (const Options& options : cpu_strategies()) {
    CAPTURE(text, describe(options));
    Caller caller(Compiled(program, options).bind(data));
    check_entries(caller.value(x), {value});
    if (gradient.empty()) continue;
    check_entries(caller.gradient(x), gradient);
    check_entries(caller.vjp(x, {1}), gradient);
    Vector by_forward_mode;
    for (std::size_t i = 0; finite && i < x.size(); ++i) {
      Vector direction(x.size());
      direction[i] = 1;
      by_forward_mode.push_back(caller.jvp(x, direction)[0]);
    }
    if (finite) check_entries(by_forward_mode, gradient);
  }
}

void check_expression(const std::string& expression, double x, double y, double value, const Vector& slopes) {
  constexpr std::size_t kRows = 19;
  for (const auto& [xs, ys] : {std::pair<std::size_t, std::size_t>{1, 1}, {kRows, kRows}, {kRows, 1}}) {
    const auto repeat = [xs = xs, ys = ys](double first, double second) {
      Vector both(xs, first);
      both.resize(xs + ys, second);
      return both;
    };
    const auto rows = static_cast<double>(xs);
    check_program(
        fmt::format("param x{}, y{}\noutput f = sum({})", xs > 1 ? "[N]" : "", ys > 1 ? "[N]" : "", expression),
        {{"N", rows}}, repeat(x, y), rows * value,
        slopes.empty() ? slopes : repeat(slopes[0], slopes[1] * (ys > 1 ? 1 : rows)));
  }
}

}  // namespace vecfuse::test
