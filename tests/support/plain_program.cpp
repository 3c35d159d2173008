#include "tests/support/plain_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace vecfuse::test {
namespace {

using Wide = long double;

double compute(const std::string& op, double a, double b) {
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "*") return a * b;
  if (op == "/") return a / b;
  if (op == "^") return std::pow(a, b);
  if (op == "exp") return std::exp(a);
  if (op == "log") return std::log(a);
  if (op == "log1p") return std::log1p(a);
  if (op == "sqrt") return std::sqrt(a);
  if (op == "sin") return std::sin(a);
  throw std::logic_error("no plain form of " + op);
}

std::array<Wide, 2> partials(const std::string& op, Wide a, Wide b) {
  if (op == "+" || op == "sum" || op == "[g]") return {1, 1};
  if (op == "*") return {b, a};
  if (op == "/") return {1 / b, -a / (b * b)};
  if (op == "exp") return {std::exp(a), 0};
  if (op == "log1p") return {1 / (1 + a), 0};
  if (op == "sqrt") return {1 / (2 * std::sqrt(a)), 0};
  throw std::logic_error("no plain slope of " + op);
}

bool is_ordinary(Wide x) { return std::abs(x) > 1e-280 && std::abs(x) < 1e306; }

std::size_t group_of(std::size_t row) { return row * row / 3 % PlainProgram::kGroups; }

/// Where a row finds its element of an operand.
std::size_t position(const std::string& op, std::size_t row, const Vector& operand) {
  return op == "[g]" ? group_of(row) : row % operand.size();
}

}  // namespace

Vector PlainProgram::groups() {
  Vector all(kRows);
  for (std::size_t row = 0; row < kRows; ++row) all[row] = static_cast<double>(group_of(row));
  return all;
}

PlainProgram::Id PlainProgram::add(Step step, const std::string& expression) {
  text_ += fmt::format("{} = {}\n", name(steps_.size()), expression);
  steps_.push_back(std::move(step));
  return steps_.size() - 1;
}

PlainProgram::Id PlainProgram::input(const std::string& kind, const std::string& name, const std::string& size) {
  text_ += fmt::format("{} {}{}\n", kind, name, size.empty() ? "" : "[" + size + "]");
  const std::map<std::string, std::size_t> lengths{{"", 1}, {"N", kRows}, {"J", kGroups}};
  return add({kind, {}, lengths.at(size), name}, name);
}

PlainProgram::Id PlainProgram::constant(double number) {
  return add({.op = "constant", .length = 1, .number = number}, fmt::format("{}", number));
}

PlainProgram::Id PlainProgram::apply(const std::string& op, Id a) {
  if (op == "[g]") return add({op, {a}, kRows}, name(a) + op);
  return add({op, {a}, op == "sum" || op == "max" ? 1 : length(a)}, fmt::format("{}({})", op, name(a)));
}

PlainProgram::Id PlainProgram::apply(const std::string& op, Id a, Id b) {
  return add({op, {a, b}, std::max(length(a), length(b))}, fmt::format("{} {} {}", name(a), op, name(b)));
}

std::vector<Vector> PlainProgram::values(const Data& inputs) const {
  std::vector<Vector> all;
  for (const Step& step : steps_) {
    if (step.operands.empty()) {
      all.push_back(step.input.empty() ? Vector{step.number} : inputs.at(step.input).values);
      continue;
    }
    const Vector& a = all[step.operands.front()];
    const Vector& b = all[step.operands.back()];
    Vector result(step.length);
    for (std::size_t row = 0; row < step.length; ++row) {
      if (step.op == "sum") {
        result[row] = std::accumulate(a.begin(), a.end(), 0.0);
      } else if (step.op == "max") {
        const auto nan = std::ranges::find_if(a, [](double x) { return std::isnan(x); });
        result[row] = nan != a.end() ? *nan : std::ranges::max(a);
      } else {
        const double first = a[position(step.op, row, a)];
        result[row] = step.op == "[g]" ? first : compute(step.op, first, b[position(step.op, row, b)]);
      }
    }
    all.push_back(std::move(result));
  }
  return all;
}

PlainProgram::Gradient PlainProgram::gradient(const std::vector<Vector>& values) const {
  struct Adjoint {
    Wide value = 0;
    Wide magnitude = 0;
  };
  std::vector<std::vector<Adjoint>> adjoints(steps_.size());
  for (Id id = 0; id < steps_.size(); ++id) adjoints[id].resize(length(id));
  adjoints.back().front() = {1, 1};

  Gradient result{{}, {}, true};
  for (Id id = steps_.size(); id-- > 0;) {
    const Step& step = steps_[id];
    if (step.operands.empty()) continue;
    const Vector& a = values[step.operands.front()];
    const Vector& b = values[step.operands.back()];
    for (std::size_t row = 0; row < std::max(step.length, step.op == "sum" ? a.size() : 0); ++row) {
      const Adjoint from = adjoints[id][row % step.length];
      if (from.magnitude == 0) continue;
      const double value = values[id][row % step.length];
      // The product is how much the objective changes with the logarithm of the value.
      result.is_ordinary &= is_ordinary(value) && is_ordinary(value * from.magnitude);
      const std::array at{position(step.op, row, a), position(step.op, row, b)};
      const std::array slopes = partials(step.op, a[at[0]], b[at[1]]);
      for (std::size_t k = 0; k < step.operands.size(); ++k) {
        Adjoint& to = adjoints[step.operands[k]][at[k]];
        to = {to.value + from.value * slopes[k], to.magnitude + from.magnitude * std::abs(slopes[k])};
        result.is_ordinary &= is_ordinary(from.magnitude * slopes[k]) && is_ordinary(to.magnitude);
      }
    }
  }
  for (Id id = 0; id < steps_.size(); ++id) {
    if (steps_[id].op != "param") continue;
    for (const Adjoint& adjoint : adjoints[id]) {
      result.entries.push_back(static_cast<double>(adjoint.value));
      result.magnitudes.push_back(static_cast<double>(adjoint.magnitude));
    }
  }
  return result;
}

}  // namespace vecfuse::test
