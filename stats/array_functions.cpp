// The functions that take more than elements, and calls by name.

#include "stats/array_functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ir/array/host.hpp"
#include "ir/array/operations.hpp"
#include "stats/functions.hpp"
#include "stats/reductions.hpp"
#include "vecfuse/algebra.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace {

using array::Function;
using array::Graph;
using array::Op;
using Arguments = std::span<const Value>;

Size size_argument(Arguments all, Value argument) {
  if (const std::optional<Size> size = as_size(argument)) return *size;
  Graph::needed_by("a size", all).fail("a size must be made of size names, integers and scalars of the data");
}

Shape shape_argument(Arguments all, std::size_t first) {
  Shape shape;
  for (const Value argument : all.subspan(first)) shape.push_back(size_argument(all, argument));
  return shape;
}

int axis_argument(Arguments all, Value argument) {
  constexpr std::int64_t kFarOut = 1'000'000;
  const std::optional<Size> number = as_size(argument);
  if (!number || !number->is_constant()) Graph::needed_by("an axis", all).fail("an axis must be an integer");
  return static_cast<int>(std::clamp(number->constant(), -kFarOut, kFarOut));
}

Value count_along(Value v, const Axis& axis) {
  Graph& graph = Graph::needed_by("size", {&v, 1});
  const array::Shape shape = graph[graph.id(v)].shape;
  Size total = 1;
  for (const int number : axis.numbers) total = total * graph.sizes[shape[array::checked_axis(graph, number, shape)]];
  return count(graph, total);
}

Value filled(double number, Arguments sizes) {
  return broadcast_to(Graph::needed_by("a shape", sizes).constant(number), shape_argument(sizes, 0));
}

Value transposed(Arguments given) {
  std::vector<int> axes;
  for (const Value argument : given.subspan(1)) axes.push_back(axis_argument(given, argument));
  return transpose(given[0], axes);
}

Value counted_from(Arguments given) {
  const Size count = size_argument(given, given.back()) - (given.size() == 1 ? 0 : size_argument(given, given[0]));
  const Value positions = array::iota(Graph::needed_by("arange", given), count);
  return given.size() == 1 ? positions : given[0] + positions;
}

/// A row for a public function whose axis may be left out.
template <Value (*kFunction)(Value, const std::optional<Axis>&)>
constexpr Function along(std::string_view name, Op op = Op::Reduce, decltype(Function::lower) lower = nullptr) {
  return {.name = name,
          .parameters = "v",
          .build = [](Arguments v) { return kFunction(v[0], {}); },
          .op = op,
          .build_along = [](Arguments v, const Axis& axis) { return kFunction(v[0], axis); },
          .lower = lower};
}

constexpr Function kProd = along<prod>("prod", Op::Reduce, stats::lower_prod);
constexpr Function kSoftmax = along<softmax>("softmax", Op::Along, stats::lower_softmax);
constexpr Function kLogSoftmax = along<log_softmax>("log_softmax", Op::Along, stats::lower_log_softmax);

constexpr std::array kArrayFunctions{
    kProd,
    kSoftmax,
    kLogSoftmax,
    along<variance>("variance"),
    along<sd>("sd"),
    Function{
        .name = "^", .parameters = "a, b", .build = [](Arguments x) { return pow(x[0], x[1]); }, .is_operator = true},
    Function{.name = "@",
             .parameters = "a, b",
             .build = [](Arguments x) { return matmul(x[0], x[1]); },
             .is_operator = true},
    Function{"dot", "a, b", [](Arguments x) { return dot(x[0], x[1]); }},
    Function{"scatter_add", "v, index", [](Arguments x) { return scatter_add(x[0], x[1]); }},
    Function{.name = "concat",
             .parameters = "a, ...",
             .build = [](Arguments x) { return concat({x.begin(), x.end()}); },
             .build_along = [](Arguments x, const Axis& axis) { return concat({x.begin(), x.end()}, axis); }},
    Function{.name = "stack",
             .parameters = "a, ...",
             .build = [](Arguments x) { return stack({x.begin(), x.end()}); },
             .build_along = [](Arguments x, const Axis& axis) { return stack({x.begin(), x.end()}, axis); }},
    Function{"transpose", "v, ...", transposed},
    Function{"reshape", "v, size, ...", [](Arguments x) { return reshape(x[0], shape_argument(x, 1)); }},
    Function{"broadcast_to", "v, size, ...", [](Arguments x) { return broadcast_to(x[0], shape_argument(x, 1)); }},
    Function{"zeros", "size, ...", [](Arguments x) { return filled(0, x); }},
    Function{"ones", "size, ...", [](Arguments x) { return filled(1, x); }},
    Function{"eye", "size", [](Arguments x) { return eye(x[0]); }},
    Function{"arange", "end", counted_from},
    Function{"arange", "begin, end", counted_from},
    Function{.name = "size",
             .parameters = "v",
             .build = [](Arguments x) { return count(Graph::needed_by("size", x), x[0].size().value_or(1)); },
             .build_along = [](Arguments x, const Axis& axis) { return count_along(x[0], axis); }},
    Function{"size", "v, axis", [](Arguments x) { return count_along(x[0], Axis(axis_argument(x, x[1]))); }},
};

bool takes(const Function& function, std::size_t count) {
  const auto commas = static_cast<std::size_t>(std::ranges::count(function.parameters, ','));
  return function.parameters.ends_with("...") ? count >= commas : count == commas + 1;
}

Value normalised(const Function& function, Value v, const std::optional<Axis>& axis) {
  // Libraries differ on whether that would be the last axis or all.
  if (!axis && v.shape().size() > 1)
    Graph::of({&v, 1})->fail(fmt::format("{0} of an array needs an axis, as in {0}(v, axis=-1)", function.name));
  return array::call(function, v, axis.value_or(Axis(0)));
}

}  // namespace

Value prod(Value v, const std::optional<Axis>& axis) {
  if (axis) return array::call(kProd, v, *axis);
  return v.size() ? array::call(kProd, {&v, 1}) : v;
}

Value softmax(Value v, const std::optional<Axis>& axis) { return normalised(kSoftmax, v, axis); }
Value log_softmax(Value v, const std::optional<Axis>& axis) { return normalised(kLogSoftmax, v, axis); }

Value variance(Value v, const std::optional<Axis>& axis) {
  const Value deviation = v - (axis ? mean(v, Axis(axis->numbers, true)) : mean(v));
  const Value squares = axis ? sum(deviation * deviation, *axis) : sum(deviation * deviation);
  const Value terms = axis ? count_along(v, *axis) : call("size", {v});
  return squares / max(terms - 1, 0);
}

Value eye(Value size) { return diag_matrix(filled(1, {&size, 1})); }

Value sd(Value v, const std::optional<Axis>& axis) { return sqrt(variance(v, axis)); }

Value call(std::string_view name, const std::vector<Value>& arguments, const std::optional<Axis>& axis) {
  if (const auto host = array::find_host_function(name)) {
    if (axis) Graph::needed_by(name, arguments).fail(fmt::format("function '{}' takes no axis", name));
    return array::call_host(host, arguments);
  }
  const Function& function = [&]() -> const Function& {
    try {
      return stats::find_function(name, arguments.size());
    } catch (const Error& error) {
      if (const Graph* graph = Graph::of(arguments)) graph->fail(error.what());
      throw;
    }
  }();
  if (!axis) return function.build(arguments);
  if (function.build_along == nullptr)
    Graph::needed_by(name, arguments).fail(fmt::format("{}({}) takes no axis", name, function.parameters));
  return function.build_along(arguments, *axis);
}

std::span<const Function* const> stats::all_functions() {
  static const std::vector<const Function*> all = [] {
    std::vector<const Function*> rows;
    for (const auto table : {functions(), std::span<const Function>(kArrayFunctions), multivariate_densities(),
                             algebra_functions(), covariance_densities()})
      for (const Function& row : table) rows.push_back(&row);
    return rows;
  }();
  return all;
}

const Function& stats::find_function(std::string_view name, std::size_t arguments) {
  for (const Function* function : all_functions())
    if (function->name == name && takes(*function, arguments)) return *function;
  std::string forms;
  for (const Function* function : all_functions())
    if (function->name == name)
      forms += fmt::format("{}{}({})", forms.empty() ? "" : " or ", name, function->parameters);
  if (forms.empty()) array::fail(fmt::format("unknown function '{}'", name));
  const auto has_axis = [&](const Function* row) { return row->name == name && row->build_along != nullptr; };
  const bool may_mean_axis = arguments == 2 && std::ranges::any_of(all_functions(), has_axis);
  array::fail(fmt::format("expected {}, found {} argument{}{}", forms, arguments, arguments == 1 ? "" : "s",
                          may_mean_axis ? fmt::format("; an axis is named, as in {}(v, axis=0)", name) : ""));
}

}  // namespace vecfuse
