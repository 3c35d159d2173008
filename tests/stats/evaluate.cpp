#include "tests/stats/evaluate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "tests/support/unwritten.hpp"

namespace vecfuse::test {
namespace {

constexpr std::size_t kEachRow = 1;

std::string argument_name(std::size_t argument) { return fmt::format("x{}", argument); }

Program build(const Expression& expression, const std::vector<Role>& roles) {
  Builder builder;
  const Size rows("N");
  std::vector<Value> arguments;
  for (const Role role : roles) {
    const std::string name = argument_name(arguments.size());
    switch (role) {
      case Role::Data: arguments.push_back(builder.data(name, rows)); break;
      case Role::Vector: arguments.push_back(builder.param(name, rows)); break;
      case Role::Scalar: arguments.push_back(builder.param(name)); break;
    }
  }
  const Value each = expression(arguments);
  builder.output("total", sum(each));
  builder.output("each", each);
  return builder.build();
}

}  // namespace

std::vector<Backend> backends() {
  std::vector<Backend> all;
  for (const Strategy strategy : strategies())
    if (strategy != Strategy::OpenCl) all.push_back({std::string(to_string(strategy)), {.strategy = strategy}});
  return all;
}

std::vector<Backend> backends_at_every_width() {
  std::vector<Backend> all = backends();
  for (const auto& [name, options] : backends()) {
    if (options.strategy != Strategy::Loops && options.strategy != Strategy::Jit) continue;
    for (const int bits : {64, 128, 256})
      all.push_back(
          {fmt::format("{} at {} bits", name, bits), {.strategy = options.strategy, .max_vector_bits = bits}});
  }
  return all;
}

// Points that one call can take: all of them, or just one where an argument is a scalar.
struct Evaluator::Batch {
  Workspace workspace;
  std::size_t rows;
  std::vector<double> x;
  std::vector<std::size_t> argument_of;  ///< For each element of x.

  std::vector<double> direction(std::size_t argument) const {
    std::vector<double> ones;
    ones.reserve(x.size());
    for (const std::size_t owner : argument_of) ones.push_back(owner == argument ? 1 : 0);
    return ones;
  }

  void append_rows(const std::vector<double>& flat, std::size_t arity, std::vector<Point>& points) const {
    const std::size_t first = points.size();
    points.resize(first + rows, Point(arity));
    for (std::size_t i = 0; i < flat.size(); ++i) points[first + i % rows][argument_of[i]] = flat[i];
  }
};

Evaluator::Evaluator(const Expression& expression, std::vector<Role> roles, const Options& options)
    : roles_(std::move(roles)), compiled_(build(expression, roles_), options) {}

std::vector<Evaluator::Batch> Evaluator::batches(const std::vector<Point>& points) const {
  const std::size_t rows = has_scalar() ? 1 : points.size();
  std::vector<Batch> all;
  for (std::size_t first = 0; first < points.size(); first += rows) {
    Data data{{"N", static_cast<double>(rows)}};
    std::vector<double> x;
    std::vector<std::size_t> argument_of;
    for (std::size_t argument = 0; argument < roles_.size(); ++argument) {
      std::vector<double> column;
      for (const Point& point : std::span(points).subspan(first, rows)) column.push_back(point[argument]);
      if (roles_[argument] == Role::Data) {
        data[argument_name(argument)] = column;
      } else {
        x.insert(x.end(), column.begin(), column.end());
        argument_of.resize(x.size(), argument);
      }
    }
    all.push_back({Workspace(compiled_.bind(data)), rows, x, argument_of});
  }
  return all;
}

bool Evaluator::has_scalar() const { return std::ranges::count(roles_, Role::Scalar) > 0; }

std::vector<double> Evaluator::values(const std::vector<Point>& points) const {
  std::vector<double> results;
  for (Batch& batch : batches(points)) {
    results.resize(results.size() + batch.rows, kUnwritten);
    // A single row goes through the sum, which takes a density's terms apart.
    batch.workspace.value(has_scalar() ? 0 : kEachRow, batch.x, std::span(results).last(batch.rows));
  }
  return written(results);
}

std::vector<Point> Evaluator::gradients(const std::vector<Point>& points) const {
  std::vector<Point> results;
  for (Batch& batch : batches(points)) {
    std::vector<double> gradient = unwritten(batch.x.size());
    batch.workspace.gradient(batch.x, gradient);
    batch.append_rows(written(gradient), roles_.size(), results);
  }
  return results;
}

std::vector<double> Evaluator::forward_slopes(const std::vector<Point>& points, std::size_t argument) const {
  std::vector<double> results;
  for (Batch& batch : batches(points)) {
    std::vector<double> values = unwritten(batch.rows);
    results.resize(results.size() + batch.rows, kUnwritten);
    batch.workspace.jvp(kEachRow, batch.x, batch.direction(argument), values, std::span(results).last(batch.rows));
  }
  return written(results);
}

std::vector<Point> Evaluator::hessian_rows(const std::vector<Point>& points, std::size_t argument) const {
  std::vector<Point> results;
  for (Batch& batch : batches(points)) {
    std::vector<double> product = unwritten(batch.x.size());
    batch.workspace.hvp(batch.x, batch.direction(argument), product);
    batch.append_rows(written(product), roles_.size(), results);
  }
  return results;
}

double Draws::uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(engine_() >> 11) * 0x1p-53);
}

// A power alone would hit few of the doubles where its exponent is large.
double Draws::magnitude(double low, double high) { return std::pow(10, uniform(low, high)) * uniform(0.999, 1); }

double Draws::sign() { return engine_() % 2 == 0 ? 1 : -1; }

std::string show(const Point& point) { return fmt::format("({})", fmt::join(point, ", ")); }

}  // namespace vecfuse::test
