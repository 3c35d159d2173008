// A host whose threads have little stack.

#include <fmt/format.h>

#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/small_stack.hpp"

namespace vecfuse::test {
namespace {

Vector gradient_on_small_stack(const std::string& text, const Options& options, const Data& data, const Vector& x) {
  Vector gradient;
  on_small_stack([&] { gradient = Caller(Compiled(parse(text), options).bind(data)).gradient(x); });
  return gradient;
}

// As one function of jit, its values would be spilled to a frame that is larger than the stack.
TEST_CASE("a loop with a thousand live values runs on a small stack") {
  constexpr std::size_t kTerms = 1100;
  std::string text = fmt::format("data x[N]\nparam b[{}]\noutput lp = sum(log(exp(b[0] * x)", kTerms);
  for (std::size_t k = 1; k < kTerms; ++k) text += fmt::format(" + exp(b[{}] * x)", k);
  text += "))";
  const Vector b = Random(1).vector(kTerms, -1, 1);
  const auto check = [&](const Options& options, std::size_t rows) {
    INFO(describe(options));
    double total = 0;
    for (const double slope : b) total += std::exp(slope / 2);
    Vector expected;
    for (const double slope : b) expected.push_back(static_cast<double>(rows) / 2 * std::exp(slope / 2) / total);
    CHECK(discrepancy(gradient_on_small_stack(text, options, {{"x", Vector(rows, 0.5)}}, b), expected, 1e-11) == "");
  };
  for (const Options& options : cpu_strategies()) check(options, 100);
#ifdef VECFUSE_THREADS
  check({.strategy = Strategy::Jit, .threads = 2}, 2 * 16'384 + 1);
#endif
}

// As many as jit keeps in one function, each with a vector of its own in the frame.
TEST_CASE("a loop with hundreds of reductions runs on a small stack") {
  constexpr int kTerms = 320;
  std::string text = "data x[N]\nparam b\noutput f = 0";
  for (int k = 0; k < kTerms; ++k) text += fmt::format(" + max(x * b + {})", k);
  Vector value;
  on_small_stack([&] { value = Caller(Compiled(parse(text)).bind({{"x", Vector(100, 0.5)}})).value({2}); });
  CHECK(value == Vector{kTerms * (kTerms + 1) / 2.0});
}

TEST_CASE("a deep program is parsed, compiled and run on a small stack") {
  constexpr int kDepth = 2000;
  std::string text = "data y[N]\nparam a\noutput f = sum(" + std::string(kDepth, '(') + "a";
  for (int k = 0; k < kDepth; ++k) text += " * y + a)";
  for (const Options& options : cpu_strategies()) {
    INFO(describe(options));
    CHECK(gradient_on_small_stack(text + ")", options, {{"y", Vector(3, 1)}}, {2}) == Vector{3 * (kDepth + 1)});
  }
}

}  // namespace
}  // namespace vecfuse::test
