#include "stats/constraints.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>

#include "ir/array/operations.hpp"
#include "ir/lower/algebra.hpp"
#include "stats/density_terms.hpp"
#include "stats/last_axes.hpp"
#include "stats/softmax.hpp"

namespace vecfuse {
namespace stats {
namespace {

using array::Axes;
using array::Function;
using ir::Tensor;
using Kind = Constraint::Kind;
using Operands = std::span<const Tensor>;

// ---- Bounds. One that is infinite is none. ----

/// Without the addition, the result stays a link.
Value offset(Value bound, Value x) { return constant_of(bound) == 0 ? x : bound + x; }

Value width(Value lower, Value upper) { return select(lower < upper, upper - lower, kNan); }

Value between(Value u, Value lower, Value upper) {
  if (constant_of(lower) == 0) return width(lower, upper) * logistic(u);
  const Value length = width(lower, upper);
  // From the nearer end, so that rounding cannot cross it.
  const Value value = select(u < 0, lower + length * logistic(u), upper - length * logistic(-u));
  return with_partials(value,
                       {{u, length * (logistic(u) * logistic(-u))}, {lower, logistic(-u)}, {upper, logistic(u)}});
}

/// The code for bounds that are given is cheaper if bind finds that they are finite.
Value by_bounds(Value lower, Value upper, Value of_neither, Value of_lower, Value of_upper, Value of_both) {
  const auto choose = [&](Value has_lower, Value has_upper) {
    return select(has_lower, select(has_upper, of_both, of_lower), select(has_upper, of_upper, of_neither));
  };
  const Value lower_is_given = constant_of(lower) != -kInfinity ? 1 : 0;
  const Value upper_is_given = constant_of(upper) != kInfinity ? 1 : 0;
  const Value has_lower = lower != -kInfinity;
  const Value has_upper = upper != kInfinity;
  return assume_at_bind(min(has_lower == lower_is_given && has_upper == upper_is_given),
                        choose(lower_is_given, upper_is_given), choose(has_lower, has_upper));
}

Value bounded(std::span<const Value> x) {
  return by_bounds(x[1], x[2], x[0], offset(x[1], exp(x[0])), x[2] - exp(x[0]), between(x[0], x[1], x[2]));
}

Value bounded_log_jacobian(std::span<const Value> x) {
  return by_bounds(x[1], x[2], 0, x[0], x[0], add_term(-softplus(x[0]) - softplus(-x[0]), log(width(x[1], x[2]))));
}

template <Value (*kExpand)(std::span<const Value>)>
const Function& of_bounds(std::string_view name) {
  static const Function function{
      .name = name,
      .parameters = "free, lower, upper",
      .build = [](std::span<const vecfuse::Value> x) { return array::call(of_bounds<kExpand>({}), x); },
      .expand = kExpand};
  return function;
}

// ---- Along the last axis. The operands are the free numbers, and the positions along that axis of the value. ----

Axes last_axis(const Tensor& t) { return {t.rank() - 1}; }

Tensor zero_beside(const Tensor& t) {
  Shape shape = t.shape;
  shape.back() = 1;
  return broadcast_to(from_flat(*t.context, 0, {}), shape);
}

Tensor sum_to_zero(Operands x, const Axes& /*axes*/) {
  const Size count = x[0].shape.back();
  const std::size_t last = x[0].rank() - 1;
  const Tensor k = iota(*x[0].context, count);
  const Tensor w = map([](Value y, Value at) { return y * (1 / sqrt((at + 1) * (at + 2))); }, x[0], k);
  const Tensor scaled = map([](Value each, Value at) { return each * (at + 1); }, w, k);
  return map(std::minus(), concat(std::array{cumsum(w, last, true), zero_beside(w)}, last),
             concat(std::array{zero_beside(w), scaled}, last));
}

Tensor log_simplex(Operands x) { return log_softmax(sum_to_zero(x, {}), x[0].rank() - 1); }

Tensor simplex(Operands x, const Axes& /*axes*/) {
  return map([](Value t) { return exp(t); }, log_simplex(x));
}

Tensor simplex_log_jacobian(Operands x, const Axes& /*axes*/) {
  ir::Graph& graph = x[0].context->graph();
  const Value count = graph.count(graph.size_id(x[1].shape[0]));
  return map([&](Value total) { return add_term(total, 0.5 * log(count)); }, sum(log_simplex(x), last_axis(x[0])));
}

Tensor ordered(Operands x, const Axes& /*axes*/) {
  return cumsum(map([](Value y, Value k) { return select(k == 0, y, exp(y)); }, x[0], x[1]), x[0].rank() - 1);
}

Tensor ordered_log_jacobian(Operands x, const Axes& /*axes*/) {
  return sum(map([](Value y, Value k) { return select(k == 0, 0, y); }, x[0], x[1]), last_axis(x[0]));
}

Tensor positive_ordered(Operands x, const Axes& /*axes*/) {
  return cumsum(map([](Value y) { return exp(y); }, x[0]), x[0].rank() - 1);
}

Tensor free_total(Operands x, const Axes& /*axes*/) { return sum(x[0], last_axis(x[0])); }
Tensor nothing(Operands x, const Axes& /*axes*/) { return zero_beside(x[0]); }

Tensor squared_length(const Tensor& t) {
  return sum(map([](Value y) { return y * y; }, t), last_axis(t));
}

Tensor unit_vector(Operands x, const Axes& /*axes*/) {
  // Scaled first, so that the squares are in range.
  const Tensor sizes = map([](Value y) { return abs(stop_gradient(y)); }, x[0]);
  const Tensor y = map(std::divides(), x[0], reduce(sizes, last_axis(sizes), ir::Op::Max, 0));
  return map([](Value each, Value square) { return each / sqrt(square); }, y, squared_length(y));
}

/// Not a Jacobian, but the standard normal density that Stan gives to the free numbers, whose length is not identified.
Tensor unit_vector_log_density(Operands x, const Axes& /*axes*/) {
  return map([](Value square) { return -0.5 * square; }, squared_length(x[0]));
}

/// The free numbers at some places. The place after the last holds 0.
Tensor at_places(const Tensor& free, const Tensor& places) {
  const std::size_t last = free.rank() - 1;
  return take(concat(std::array{free, zero_beside(free)}, last), {last}, std::array{places}, last);
}

/// The free numbers lie below the diagonal, and their tanh are partial correlations.
struct CholeskyFactor {
  static CholeskyFactor of(Operands x, bool by_columns = false) {
    const std::size_t last = x[0].rank() - 1;
    const Value padding = last_length(x[0]);
    const auto position = [&](Value i, Value j) {
      return by_columns ? j * last_length(x[1]) - j * (j + 1) / 2 + (i - j - 1) : i * (i - 1) / 2 + j;
    };
    const Tensor row = insert_axis(x[1], 1);
    // `back` columns to the left of each entry; or a padding of 0, which stands for no correlation.
    const auto spread = [&](const Tensor& free, double back) {
      const auto place = [&](Value i, Value j) {
        return select(j >= back && j - back < i, position(i, j - back), padding);
      };
      return at_places(free, map(place, row, x[1]));
    };
    // log(1 - tanh(y)^2)
    const Tensor log_gap =
        map([](Value y) { return 2 * std::numbers::ln2 - softplus(2 * y) - softplus(-2 * y); }, x[0]);
    return {row, spread(map([](Value y) { return tanh(y); }, x[0]), 0), cumsum(spread(log_gap, 1), last + 1), log_gap};
  }

  Tensor row;
  Tensor correlation;
  Tensor log_rest;  ///< Of what the entries to its left leave of a row's squared length.
  Tensor log_gap;
};

template <bool kByColumns>
Tensor cholesky_factor(Operands x, const Axes& /*axes*/) {
  const CholeskyFactor parts = CholeskyFactor::of(x, kByColumns);
  const auto entry = [](Value i, Value j, Value z, Value log_rest) {
    return select(j > i, 0, select(j == i, 1, z) * exp(0.5 * log_rest));
  };
  return map(entry, parts.row, x[1], parts.correlation, parts.log_rest);
}

Tensor cholesky_factor_log_jacobian(Operands x, const Axes& /*axes*/) {
  const CholeskyFactor parts = CholeskyFactor::of(x);
  const std::size_t last = x[0].rank() - 1;
  const auto below = [](Value i, Value j, Value log_rest) { return select(j < i, 0.5 * log_rest, 0); };
  const Tensor of_rows = sum(map(below, parts.row, x[1], parts.log_rest), {last, last + 1});
  return map(std::plus(), sum(parts.log_gap, {last}), drop_axis(of_rows, last));
}

Tensor times_transpose(const Tensor& factor) { return matmul(factor, transposed(factor)); }

Tensor corr_matrix(Operands x, const Axes& axes) {
  return map([](Value i, Value j, Value entry) { return select(i == j, 1, entry); }, beside(x[1]), x[1],
             times_transpose(cholesky_factor<true>(x, axes)));
}

/// Each log(1 - z^2) of column j has the weight (K - j) / 2. It is part of `log_rest` from the next column on.
Tensor corr_matrix_log_jacobian(Operands x, const Axes& /*axes*/) {
  const Value order = last_length(x[1]);
  const CholeskyFactor parts = CholeskyFactor::of(x, true);
  const auto weighted = [&](Value i, Value j, Value log_rest) {
    return select(j < i, 0.5, select(j == i, 0.5 * (order - i + 1), 0)) * log_rest;
  };
  return matrix_total(map(weighted, parts.row, x[1], parts.log_rest));
}

// The free numbers of a covariance matrix go row by row through a lower triangle, whose diagonal holds logarithms. The
// operands after them are the positions of its columns, and of its rows if those may be more.

Tensor log_diagonal(Operands x) {
  return at_places(x[0], map([](Value k) { return k * (k + 3) / 2; }, x[1]));
}

Tensor covariance_factor(Operands x, const Axes& /*axes*/) {
  const Value columns = last_length(x[1]);
  const auto place = [&](Value i, Value j) {
    const Value square = min(i, columns);
    return select(j < i, square * (square + 1) / 2 + (i - square) * columns + j, last_length(x[0]));
  };
  const Tensor row = beside(x.back());
  const Tensor scales = map([](Value y) { return exp(y); }, log_diagonal(x));
  return map([](Value i, Value j, Value below, Value scale) { return select(i == j, scale, below); }, row, x[1],
             at_places(x[0], map(place, row, x[1])), insert_axis(scales, scales.rank() - 1));
}

Tensor covariance_factor_log_jacobian(Operands x, const Axes& /*axes*/) { return total(log_diagonal(x)); }

Tensor cov_matrix(Operands x, const Axes& axes) { return times_transpose(covariance_factor(x, axes)); }

Tensor cov_matrix_log_jacobian(Operands x, const Axes& /*axes*/) {
  const Value order = last_length(x[1]);
  return total(map([&](Value k, Value y) { return (order - k + 1) * y + std::numbers::ln2; }, x[1], log_diagonal(x)));
}

struct Transform {
  constexpr Transform(std::string_view name, decltype(Function::lower) to_value, decltype(Function::lower) to_jacobian,
                      std::string_view cores = "n,k")
      : value{.name = name, .parameters = "free, positions", .op = array::Op::Batch, .lower = to_value, .cores = cores},
        log_jacobian(value) {
    log_jacobian.name = "log_jacobian";
    log_jacobian.lower = to_jacobian;
  }

  Function value;
  Function log_jacobian;
};

/// In the order of Constraint::Kind, after None.
constexpr std::array kTransforms{
    Transform("simplex", simplex, simplex_log_jacobian),
    Transform("ordered", ordered, ordered_log_jacobian),
    Transform("positive_ordered", positive_ordered, free_total),
    Transform("sum_to_zero", sum_to_zero, nothing),
    Transform("unit_vector", unit_vector, unit_vector_log_density),
    Transform("cholesky_factor_corr", cholesky_factor<false>, cholesky_factor_log_jacobian),
    Transform("corr_matrix", corr_matrix, corr_matrix_log_jacobian),
    Transform("cov_matrix", cov_matrix, cov_matrix_log_jacobian),
    Transform("cholesky_factor_cov", covariance_factor, covariance_factor_log_jacobian, "n,k,m"),
};

const Transform& transform(Kind kind) { return kTransforms.at(static_cast<std::size_t>(kind) - 1); }

Shape free_shape(Kind kind, Shape shape) {
  if (kind == Kind::Simplex || kind == Kind::SumToZero) shape.back() = shape.back() - 1;
  if (core_rank(kind) < 2) return shape;
  const Size columns = shape.back();
  shape.pop_back();
  const Size below = quotient(columns * (columns - 1), 2);
  const bool has_unit_scale = kind == Kind::CholeskyFactorCorr || kind == Kind::CorrMatrix;
  shape.back() = has_unit_scale ? below : below + columns + (shape.back() - columns) * columns;
  return shape;
}

void check(array::Graph& graph, const array::Declaration& declared, const Constraint& constraint) {
  const auto& [kind, lower, upper, by_columns] = constraint;
  const array::Shape& shape = declared.shape;
  const auto refuse = [&](const std::string& why) { graph.fail(fmt::format("parameter '{}' {}", declared.name, why)); };
  const std::string is = "is " + array::describe(graph, shape);
  if (kind != Kind::None && (lower || upper || by_columns))
    refuse(fmt::format("is {}, so it takes neither bounds nor by_columns", to_string(kind)));
  if (by_columns && shape.size() < 2) refuse(is + ", but by_columns needs a matrix");
  if (kind == Kind::CholeskyFactorCov) {
    if (shape.size() < 2) refuse(is + ", but cholesky_factor_cov needs a matrix");
    graph.require(
        graph.sizes[shape[shape.size() - 2]] - graph.sizes[shape.back()],
        fmt::format("parameter '{}' is cholesky_factor_cov, so it cannot have more columns than rows", declared.name));
  } else if (shape.size() < core_rank(kind) || (core_rank(kind) == 2 && shape.back() != shape[shape.size() - 2])) {
    refuse(
        fmt::format("{}, but {} needs a {}", is, to_string(kind), core_rank(kind) == 1 ? "vector" : "square matrix"));
  }
  for (const std::optional<vecfuse::Value>& bound : {lower, upper}) {
    const array::Shape given = bound ? graph[graph.number(*bound)].shape : array::Shape();
    if (array::common_shape(graph, given, shape) != shape)
      refuse(fmt::format("{}, but its bound is {}", is, array::describe(graph, given)));
  }
  const auto literal = [&](const std::optional<vecfuse::Value>& bound, double otherwise) {
    if (!bound) return otherwise;
    const array::Node& node = graph[graph.unnamed(graph.id(*bound))];
    return node.op == array::Op::Constant ? node.constant() : otherwise;
  };
  if (!(literal(lower, -kInfinity) < literal(upper, kInfinity))) refuse("needs a lower bound below its upper bound");
  for (const Size& size : graph.lengths(shape))
    graph.require(size, fmt::format("the size of '{}', {}, is negative", declared.name, size.to_string()), false);
  if (kind != Kind::None && kind != Kind::Ordered && kind != Kind::PositiveOrdered)
    graph.require(graph.sizes[shape.back()] - 1,
                  fmt::format("parameter '{}' is {}, so it cannot be empty", declared.name, to_string(kind)));
}

}  // namespace

std::string_view to_string(Kind kind) { return kind == Kind::None ? "" : transform(kind).value.name; }

std::size_t core_rank(Kind kind) {
  if (kind == Kind::None) return 0;
  return kind >= Kind::CholeskyFactorCorr ? 2 : 1;
}

}  // namespace stats

Constraint::Kind parse_constraint(const std::string& name) {
  std::vector<std::string_view> names;
  for (const stats::Transform& each : stats::kTransforms) {
    names.push_back(each.value.name);
    if (name == each.value.name) return static_cast<Constraint::Kind>(names.size());
  }
  array::fail(fmt::format("unknown constraint '{}': besides bounds, there are {}", name, fmt::join(names, ", ")));
}

Value Builder::param(const std::string& name, const Shape& shape, const Constraint& constraint) {
  array::Graph& graph = *graph_;
  const auto& [kind, lower, upper, by_columns] = constraint;
  array::Constrained record{{.name = name, .role = ir::Input::Role::Param, .shape = graph.intern(shape)}, kind};
  stats::check(graph, record.declared, constraint);
  if (lower) record.lower = graph.id(*lower);
  if (upper) record.upper = graph.id(*upper);
  const std::array bounds{lower.value_or(-stats::kInfinity), upper.value_or(stats::kInfinity)};

  const Value free = graph.input({.name = name,
                                  .role = ir::Input::Role::Param,
                                  .shape = graph.intern(stats::free_shape(kind, shape)),
                                  .by_columns = by_columns});
  if (kind == Constraint::Kind::None && !lower && !upper) return free;
  if (kind == Constraint::Kind::None) {
    const std::array operands{free, bounds[0], bounds[1]};
    record.value = graph.id(stats::of_bounds<stats::bounded>("constrain").build(operands));
    record.log_jacobian = graph.id(sum(stats::of_bounds<stats::bounded_log_jacobian>("log_jacobian").build(operands)));
  } else {
    std::vector operands{free, arange(shape.back())};
    if (kind == Constraint::Kind::CholeskyFactorCov) operands.push_back(arange(shape[shape.size() - 2]));
    const array::Shape& declared = record.declared.shape;
    const array::Shape core(declared.end() - static_cast<std::ptrdiff_t>(stats::core_rank(kind)), declared.end());
    record.value = graph.id(array::call(stats::transform(kind).value, operands, core));
    record.log_jacobian = graph.id(sum(array::call(stats::transform(kind).log_jacobian, operands)));
  }
  graph.constraints.emplace(graph.inputs.size() - 1, record);
  return graph.value(record.value);
}

}  // namespace vecfuse
