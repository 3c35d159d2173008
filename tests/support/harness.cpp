#include "tests/support/harness.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace vecfuse::test {

std::vector<Options> cpu_strategies() {
  std::vector<Options> all;
  for (const Strategy strategy : strategies()) {
    if (strategy != Strategy::OpenCl) all.push_back({.strategy = strategy, .rewrite_data = false});
  }
  return all;
}

std::vector<Options> cpu_configurations() {
  std::vector<Options> all = cpu_strategies();
  for (const Options& widest : cpu_strategies()) {
    if (widest.strategy != Strategy::Loops && widest.strategy != Strategy::Jit) continue;
    for (const int bits : {256, 128, 64})
      all.push_back({.strategy = widest.strategy, .max_vector_bits = bits, .rewrite_data = false});
  }
  return all;
}

Caller on_arena(const Program& program, const Data& data) {
  return Caller(Compiled(program, {Strategy::Arena}).bind(data));
}

std::string describe(const Options& options) {
  return fmt::format("{}, max_vector_bits {}", options.strategy ? to_string(*options.strategy) : "the default",
                     options.max_vector_bits);
}

std::uint64_t Random::next() {
  state_ += 0x9e3779b97f4a7c15;
  std::uint64_t bits = (state_ ^ state_ >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

double Random::uniform(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
}

std::size_t Random::below(std::size_t count) { return next() % count; }

Vector Random::vector(std::size_t length, double low, double high) {
  Vector result(length);
  for (double& entry : result) entry = uniform(low, high);
  return result;
}

Vector Random::indices(std::size_t length, std::size_t into) {
  Vector result(length);
  for (double& entry : result) entry = static_cast<double>(below(into));
  return result;
}

bool is_same(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b) && !is_unwritten(a) && !is_unwritten(b));
}

std::string discrepancy(std::span<const double> actual, std::span<const double> expected, double tolerance) {
  if (actual.size() != expected.size()) return fmt::format("{} entries, expected {}", actual.size(), expected.size());
  double scale = 1;
  for (const double entry : expected) scale = std::isfinite(entry) ? std::max(scale, std::abs(entry)) : scale;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (is_unwritten(actual[i]) || is_unwritten(expected[i])) return fmt::format("entry {} was not written", i);
    if (is_same(actual[i], expected[i]) || std::abs(actual[i] - expected[i]) <= tolerance * scale) continue;
    return fmt::format("entry {} is {}, expected {}", i, actual[i], expected[i]);
  }
  return "";
}

double inner_product(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector moved(const Vector& x, const Vector& direction, double step) {
  Vector result = x;
  for (std::size_t i = 0; i < x.size(); ++i) result[i] += step * direction.at(i);
  return result;
}

Vector Caller::value(const Vector& x, std::size_t output) {
  Vector values = unwritten(model_.outputs().at(output).size);
  workspace_.value(output, x, values);
  return written(values);
}

Vector Caller::gradient(const Vector& x) {
  Vector result = unwritten(x.size());
  workspace_.gradient(x, result);
  return written(result);
}

Vector Caller::jvp(const Vector& x, const Vector& direction, std::size_t output) {
  Vector values = unwritten(model_.outputs().at(output).size);
  Vector tangent = values;
  workspace_.jvp(output, x, direction, values, tangent);
  written(values);
  return written(tangent);
}

Vector Caller::vjp(const Vector& x, const Vector& cotangent, std::size_t output) {
  Vector product = unwritten(x.size());
  workspace_.vjp(output, x, cotangent, product);
  return written(product);
}

Vector Caller::hvp(const Vector& x, const Vector& direction) {
  Vector product = unwritten(x.size());
  workspace_.hvp(x, direction, product);
  return written(product);
}

}  // namespace vecfuse::test
