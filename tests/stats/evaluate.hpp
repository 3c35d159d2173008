#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "vecfuse/model.hpp"

// Runs an elementwise function at many points through the public API.
namespace vecfuse::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Backend {
  std::string name;
  Options options;
};

/// Every CPU strategy, at the CPU's widest vectors.
std::vector<Backend> backends();
/// The same, with `loops` and `jit` at each narrower width too.
std::vector<Backend> backends_at_every_width();

using Point = std::vector<double>;
using Expression = std::function<Value(const std::vector<Value>&)>;

/// How an argument enters the program.
enum class Role { Data, Vector, Scalar };

class Evaluator {
 public:
  Evaluator(const Expression& expression, std::vector<Role> roles, const Options& options);

  // One result for each point. A derivative in an argument that is data is 0.
  std::vector<double> values(const std::vector<Point>& points) const;
  std::vector<Point> gradients(const std::vector<Point>& points) const;
  std::vector<double> forward_slopes(const std::vector<Point>& points, std::size_t argument) const;
  std::vector<Point> hessian_rows(const std::vector<Point>& points, std::size_t argument) const;

 private:
  struct Batch;
  std::vector<Batch> batches(const std::vector<Point>& points) const;
  bool has_scalar() const;

  std::vector<Role> roles_;
  Compiled compiled_;
};

/// Seeded draws that are the same with every standard library.
class Draws {
 public:
  double uniform(double low, double high);
  /// 10 to a uniform power.
  double magnitude(double low, double high);
  double sign();

 private:
  std::mt19937_64 engine_;
};

/// All digits of each number, for messages.
std::string show(const Point& point);

}  // namespace vecfuse::test
