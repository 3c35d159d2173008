#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/support/unwritten.hpp"
#include "vecfuse/vecfuse.hpp"

namespace vecfuse::test {

using Vector = std::vector<double>;

/// Each CPU strategy in this build, `arena` first, at the CPU's own vector width. They keep every row, so that a
/// test of a loop runs that loop.
std::vector<Options> cpu_strategies();
/// The same, and `loops` and `jit` at each narrower width.
std::vector<Options> cpu_configurations();
std::string describe(const Options& options);

/// The same numbers on every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  double uniform(double low, double high);
  std::size_t below(std::size_t count);
  Vector vector(std::size_t length, double low, double high);
  Vector indices(std::size_t length, std::size_t into);

 private:
  std::uint64_t next();
  std::uint64_t state_;
};

/// Equal, or both a NaN that was computed.
bool is_same(double a, double b);

/// Empty if the entries agree to `tolerance` times the largest finite one expected (or 1), with the non-finite ones
/// the same. Otherwise it describes the first that does not.
std::string discrepancy(std::span<const double> actual, std::span<const double> expected, double tolerance);

double inner_product(const Vector& a, const Vector& b);
/// `x + step * direction`
Vector moved(const Vector& x, const Vector& direction, double step);

/// The derivative of a vector function along a direction, good to about 1e-9 of the function's size.
template <class Function>
Vector finite_difference(Function function, const Vector& x, const Vector& direction) {
  constexpr double kStep = 1e-6;
  Vector slope = moved(function(moved(x, direction, kStep)), function(moved(x, direction, -kStep)), -1);
  for (double& entry : slope) entry /= 2 * kStep;
  return slope;
}

/// A workspace whose calls return their results. A call that leaves an entry unwritten throws.
class Caller {
 public:
  explicit Caller(const Model& model) : model_(model), workspace_(model) {}

  Vector value(const Vector& x, std::size_t output = 0);
  Vector gradient(const Vector& x);
  Vector jvp(const Vector& x, const Vector& direction, std::size_t output = 0);
  Vector vjp(const Vector& x, const Vector& cotangent, std::size_t output = 0);
  Vector hvp(const Vector& x, const Vector& direction);

 private:
  Model model_;
  Workspace workspace_;
};

Caller on_arena(const Program& program, const Data& data);

}  // namespace vecfuse::test
