#include "bindings/python/builder.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/python/formulas.hpp"
#include "bindings/python/gil.hpp"
#include "bindings/python/host.hpp"
#include "ir/array/host.hpp"
#include "stats/array_functions.hpp"
#include "vecfuse/arrays.hpp"
#include "vecfuse/parse.hpp"
#include "vecfuse/recurrences.hpp"

namespace vecfuse::python {
namespace {

namespace nb = nanobind;

/// A value, by the order in which its builder made it.
using Handle = std::size_t;
using Handles = std::vector<Handle>;

std::string combine_sizes(const std::string& left, std::string_view operation, const std::string& right) {
  const Size a = to_size(left);
  const Size b = to_size(right);
  if (operation == "//") return quotient(a, b.constant()).to_string();
  if (operation == "*") return (a * b).to_string();
  return (operation == "+" ? a + b : a - b).to_string();
}

class PythonBuilder {
 public:
  explicit PythonBuilder(const std::string& source) : builder_(source) {}

  Handle data(const std::string& name, const Formulas& shape) { return keep(builder_.data(name, to_shape(shape))); }

  Handle index(const std::string& name, const Formulas& shape, const std::string& into, int from) {
    return keep(builder_.index(name, to_shape(shape), to_size(into), from));
  }

  Handle param(const std::string& name, const Formulas& shape, const std::optional<std::string>& kind,
               std::optional<Handle> lower, std::optional<Handle> upper, bool by_columns) {
    Constraint constraint{.by_columns = by_columns};
    if (kind) constraint.kind = parse_constraint(*kind);
    if (lower) constraint.lower = values_.at(*lower);
    if (upper) constraint.upper = values_.at(*upper);
    return keep(builder_.param(name, to_shape(shape), constraint));
  }

  Handle constant(double number) { return keep(builder_.constant(number)); }

  Handle constants(const std::vector<double>& numbers) {
    std::vector<Value> parts(numbers.size());
    std::ranges::transform(numbers, parts.begin(), [&](double number) { return builder_.constant(number); });
    return keep(concat(parts));
  }

  Handle count(const std::string& size) { return keep(builder_.count(to_size(size))); }
  Handle arange(const std::string& size) { return keep(builder_.arange(to_size(size))); }

  Handle call(std::string_view name, const Handles& handles, const std::optional<std::vector<int>>& axes,
              bool keepdims) {
    return keep(vecfuse::call(name, values_of(handles), axes ? std::optional(Axis(*axes, keepdims)) : std::nullopt));
  }

  Handle call_host(const Registration& registration, const Handles& handles) {
    return keep(array::call_host(registration.function, values_of(handles)));
  }

  // The `body` of these two takes the handles of its arguments as one list, and gives those of its results.

  Handles scan(const Handles& initial, const Handles& sequences, int axis, const nb::callable& body) {
    const auto step = [&](std::vector<Value> arguments, const std::vector<Value>& rows) {
      arguments.insert(arguments.end(), rows.begin(), rows.end());
      return call_body(body, arguments);
    };
    return keep(vecfuse::scan(step, values_of(initial), values_of(sequences), axis));
  }

  Handles ode(Handle y0, Handle t0, Handle times, double rtol, double atol, std::int64_t max_steps,
              const nb::callable& body) {
    const auto rate = [&](Value t, Value y) { return call_body(body, {t, y}).at(0); };
    return {keep(vecfuse::ode(rate, values_.at(y0), values_.at(t0), values_.at(times), {rtol, atol, max_steps}))};
  }

  std::size_t handle_count() const { return values_.size(); }
  /// Their numbers are given out again.
  void forget_handles(Handle first) { values_.resize(std::min(first, values_.size())); }

  Handle reshape(Handle v, const Formulas& shape) { return keep(vecfuse::reshape(values_.at(v), to_shape(shape))); }

  Handle broadcast_to(Handle v, const Formulas& shape) {
    return keep(vecfuse::broadcast_to(values_.at(v), to_shape(shape)));
  }

  Handle subscript(Handle v, const nb::list& given) {
    std::vector<Subscript> items;
    for (const nb::handle item : given) items.push_back(to_subscript(item));
    return keep(vecfuse::subscript(values_.at(v), items));
  }

  void output(const std::string& name, Handle v) { builder_.output(name, values_.at(v)); }
  void label(const std::string& label) { builder_.label(label); }
  void locate(int line, int column) { builder_.locate(line, column); }
  Program build() const { return builder_.build(); }

  Formulas shape(Handle v) const { return to_formulas(values_.at(v).shape()); }

  std::optional<std::string> as_size(Handle v) const {
    const std::optional<Size> size = vecfuse::as_size(values_.at(v));
    return size ? std::optional(size->to_string()) : std::nullopt;
  }

  void fail(const std::string& message) const { array::Graph::of(builder_).fail(message); }

 private:
  Handle keep(Value value) {
    values_.push_back(value);
    return values_.size() - 1;
  }

  Handles keep(const std::vector<Value>& values) {
    Handles handles;
    for (const Value value : values) handles.push_back(keep(value));
    return handles;
  }

  std::vector<Value> values_of(const Handles& handles) const {
    std::vector<Value> values(handles.size());
    std::ranges::transform(handles, values.begin(), [this](Handle handle) { return values_.at(handle); });
    return values;
  }

  std::vector<Value> call_body(const nb::callable& body, const std::vector<Value>& arguments) {
    const nb::object results = nb::steal(call_python(body.ptr(), nb::make_tuple(keep(arguments)).ptr()));
    if (!results.is_valid()) throw nb::python_error();
    return values_of(nb::cast<Handles>(results));
  }

  /// Of `None`, `...`, a position's formula, an index's handle, or a slice as `(begin, end, step)`.
  Subscript to_subscript(nb::handle item) const {
    if (item.is_none()) return Subscript::new_axis();
    if (item.is(nb::ellipsis())) return Subscript::ellipsis();
    if (nb::isinstance<nb::str>(item)) return Subscript::at(to_size(nb::cast<std::string>(item)));
    if (nb::isinstance<nb::int_>(item)) return Subscript::by(values_.at(nb::cast<Handle>(item)));
    const auto bound = [](nb::handle given) {
      return given.is_none() ? std::nullopt : std::optional(to_size(nb::cast<std::string>(given)));
    };
    return Subscript::range(bound(item[0]), bound(item[1]), nb::cast<std::int64_t>(item[2]));
  }

  Builder builder_;
  std::vector<Value> values_;
};

nb::list list_inputs(const Program& program) {
  constexpr std::array kKinds{"data", "index", "param"};
  nb::list rows;
  for (const auto& [name, kind, shape, into, from] : program.inputs()) {
    const bool is_index = kind == Program::Input::Kind::Index;
    rows.append(nb::make_tuple(name, kKinds.at(static_cast<std::size_t>(kind)), to_formulas(shape),
                               is_index ? std::optional(into.to_string()) : std::nullopt, from));
  }
  return rows;
}

nb::list list_functions() {
  nb::list rows;
  for (const array::Function* function : stats::all_functions())
    if (!function->is_operator) rows.append(nb::make_tuple(function->name, function->parameters));
  return rows;
}

}  // namespace

void define_builder(nb::module_& module) {
  module.def("functions", list_functions);
  module.def("simplify_size", [](const std::string& formula) { return to_size(formula).to_string(); });
  module.def("combine_sizes", combine_sizes);
  module.def("parse", [](const std::string& text, const std::string& source) {
    return without_gil([&] { return parse(text, source); });
  });
  nb::class_<Program>(module, "Program")
      .def("to_text", [](const Program& program) { return without_gil([&] { return program.to_text(); }); })
      .def("inputs", list_inputs)
      .def("size_names", &Program::size_names)
      .def("host_functions", host_functions_of);
  // It keeps the GIL, since another thread could add to the graph that `build` reads.
  nb::class_<PythonBuilder>(module, "Builder")
      .def(nb::init<const std::string&>())
      .def("data", &PythonBuilder::data)
      .def("index", &PythonBuilder::index)
      .def("param", &PythonBuilder::param, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg())
      .def("constant", &PythonBuilder::constant)
      .def("constants", &PythonBuilder::constants)
      .def("count", &PythonBuilder::count)
      .def("arange", &PythonBuilder::arange)
      .def("call", &PythonBuilder::call, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("call_host", &PythonBuilder::call_host)
      .def("scan", &PythonBuilder::scan)
      .def("ode", &PythonBuilder::ode)
      .def("handle_count", &PythonBuilder::handle_count)
      .def("forget_handles", &PythonBuilder::forget_handles)
      .def("reshape", &PythonBuilder::reshape)
      .def("broadcast_to", &PythonBuilder::broadcast_to)
      .def("subscript", &PythonBuilder::subscript)
      .def("output", &PythonBuilder::output)
      .def("label", &PythonBuilder::label)
      .def("locate", &PythonBuilder::locate)
      .def("build", &PythonBuilder::build)
      .def("shape", &PythonBuilder::shape)
      .def("as_size", &PythonBuilder::as_size)
      .def("fail", &PythonBuilder::fail);
}

}  // namespace vecfuse::python
