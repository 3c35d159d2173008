// What is made of the rows of vecfuse/functions.def: the expansions, the table and the public functions.

#include "stats/functions.hpp"

#include <algorithm>
#include <array>

#include "ir/array/operations.hpp"
#include "stats/density_terms.hpp"
#include "stats/gamma_family.hpp"
#include "stats/links.hpp"
#include "stats/reductions.hpp"
#include "stats/sample_sums.hpp"
#include "vecfuse/densities.hpp"

namespace vecfuse {
namespace stats {

#define VECFUSE_LIBRARY(name, parameters, op, ...) Value name VECFUSE_TYPED parameters __VA_ARGS__
#include "vecfuse/functions.def"

namespace {

using array::Function;

constexpr std::size_t arity(std::string_view parameters) { return std::ranges::count(parameters, ',') + 1; }

/// `+` for `operator+`.
constexpr std::string_view spelling(std::string_view name) {
  constexpr std::string_view kKeyword = "operator";
  return name.starts_with(kKeyword) ? name.substr(name.find_first_not_of(' ', kKeyword.size())) : name;
}

/// A function of several values, as one of a span.
template <class Callable, class V, std::size_t... kPositions>
V spread(std::span<const V> arguments) {
  return Callable()(arguments[kPositions]...);
}

/// `Callable` serves both kinds of value, as the function's name does.
template <class Callable, std::size_t... kPositions>
constexpr Function make_row(std::string_view name, std::string_view parameters, array::Op op, Callable /*callable*/,
                            std::index_sequence<kPositions...> /*positions*/) {
  return {.name = spelling(name),
          .parameters = parameters.substr(1, parameters.size() - 2),
          .build = spread<Callable, vecfuse::Value, kPositions...>,
          .op = op,
          .expand = spread<Callable, Value, kPositions...>,
          .is_operator = spelling(name) != name};
}

template <ir::Op kOp>
constexpr Function primitive(Function row) {
  if (!ir::is_elementwise(kOp)) row.op = kOp == ir::Op::Cumsum ? array::Op::Along : array::Op::Reduce;
  row.expand = [](std::span<const Value> operands) { return apply_to_links(kOp, operands); };
  row.exactness = ir::Exactness::Edges;
  return row;
}

constexpr Function with_other_forms(Function row) {
  const auto on_arrays = [&row](std::string_view name, decltype(row.lower) lower, decltype(row.build_along) build) {
    if (row.name != name || row.parameters != "v") return;
    row.lower = lower;
    row.build_along = build;
  };
  on_arrays("sum", lower_sum, [](auto v, const Axis& axis) { return vecfuse::sum(v[0], axis); });
  on_arrays("mean", lower_mean, [](auto v, const Axis& axis) { return vecfuse::mean(v[0], axis); });
  on_arrays("max", lower_max, [](auto v, const Axis& axis) { return vecfuse::max(v[0], axis); });
  on_arrays("min", nullptr, [](auto v, const Axis& axis) { return vecfuse::min(v[0], axis); });
  on_arrays("logsumexp", lower_logsumexp, [](auto v, const Axis& axis) { return vecfuse::logsumexp(v[0], axis); });
  on_arrays("cumsum", lower_cumsum, [](auto v, const Axis& axis) { return vecfuse::cumsum(v[0], axis); });

  const auto add = [&row](std::string_view name, auto expand_sum, auto expand_uniformly) {
    if (row.name != name) return;
    row.expand_sum = expand_sum;
    row.expand_uniformly = expand_uniformly;
  };
  add("gamma_lpdf", gamma_sum, uniform_gamma);
  add("inv_gamma_lpdf", inv_gamma_sum, uniform_inv_gamma);
  add("chi_square_lpdf", chi_square_sum, uniform_chi_square);
  add("beta_lpdf", beta_sum, uniform_beta);
  add("pareto_lpdf", pareto_sum, nullptr);
  return row;
}

#define VECFUSE_ROW(name, parameters, op)                                      \
  make_row(                                                                    \
      #name, #parameters, array::Op::op, [](auto... x) { return name(x...); }, \
      std::make_index_sequence<arity(#parameters)>())

constexpr std::array kFunctions{
#define VECFUSE_FUNCTION(name, parameters, ...) with_other_forms(VECFUSE_ROW(name, parameters, Map)),
#define VECFUSE_DENSITY VECFUSE_FUNCTION
#define VECFUSE_PRIMITIVE(name, parameters, op) \
  with_other_forms(primitive<ir::Op::op>(VECFUSE_ROW(name, parameters, Map))),
#define VECFUSE_LIBRARY(name, parameters, op, ...) with_other_forms(VECFUSE_ROW(name, parameters, op)),
#include "vecfuse/functions.def"
};

consteval const Function& find(std::string_view name, std::string_view parameters) {
  return *std::ranges::find_if(kFunctions, [&](const Function& row) {
    return row.name == spelling(name) && arity(row.parameters) == arity(parameters);
  });
}

}  // namespace

std::span<const Function> functions() { return kFunctions; }

}  // namespace stats

#define VECFUSE_FUNCTION(name, parameters, ...)                                                 \
  Value name VECFUSE_TYPED parameters {                                                         \
    return array::call(stats::find(#name, #parameters), std::array{VECFUSE_UNPACK parameters}); \
  }
#define VECFUSE_DENSITY VECFUSE_FUNCTION
#define VECFUSE_ALIAS(name, parameters, meaning) \
  Value name VECFUSE_TYPED parameters { return meaning; }
#include "vecfuse/functions.def"

Value sum(Value v, const Axis& axis) { return array::call(stats::find("sum", "v"), v, axis); }
Value mean(Value v, const Axis& axis) { return array::call(stats::find("mean", "v"), v, axis); }
Value max(Value v, const Axis& axis) { return array::call(stats::find("max", "v"), v, axis); }
Value min(Value v, const Axis& axis) { return -max(-v, axis); }
Value logsumexp(Value v, const Axis& axis) { return array::call(stats::find("logsumexp", "v"), v, axis); }
Value cumsum(Value v, const Axis& axis) { return array::call(stats::find("cumsum", "v"), v, axis); }

}  // namespace vecfuse
