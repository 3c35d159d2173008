// vecfuse._core: the calls that must be quick. The rest of the package is Python, and _core.pyi has the types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "api/bind/grouping.hpp"
#include "bindings/python/arrays.hpp"
#include "bindings/python/builder.hpp"
#include "bindings/python/diagnosis.hpp"
#include "bindings/python/gil.hpp"
#include "bindings/python/host.hpp"
#include "bindings/python/runner.hpp"
#include "bindings/python/source.hpp"
#include "vecfuse/c_model.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::python {
namespace {

/// None stands for the objective.
using OutputName = std::optional<std::string_view>;

nb::list list_variables(const std::vector<Variable>& variables) {
  nb::list rows;
  for (const Variable& v : variables) {
    rows.append(nb::make_tuple(v.name, v.offset, v.size, v.is_scalar, v.size_name, nb::tuple(nb::cast(v.shape)),
                               nb::tuple(nb::cast(v.axes)), v.by_columns));
  }
  return rows;
}

nb::list list_elements(const std::vector<Variable>& variables) {
  nb::list names;
  for (const Variable& variable : variables)
    for (std::size_t k = 0; k < variable.size; ++k) names.append(variable.element_name(k));
  return names;
}

Model bind_data(const Source& source, const Data& data) {
  const ForkGate gate(source.calls_host && !source.options.changing.empty());
  return without_gil([&] { return source.compiled.bind(data); });
}

class PythonModel {
 public:
  PythonModel(const Source& source, const nb::dict& arrays)
      : runner_(bind_data(source, to_data(arrays)), source.calls_host),
        context_(to_c(model())),
        dimension_(model().dimension()) {
    for (const auto& [name, array] : model().changing_data()) {
      if (array.defect.empty()) conversions_.emplace(name, array.shape);
    }
  }
  PythonModel(const PythonModel&) = delete;
  PythonModel& operator=(const PythonModel&) = delete;

  /// Freeing large data takes time, in which Python's other threads may run.
  ~PythonModel() {
    const WithoutGil released;
    context_.reset();
    const Runner last = std::move(runner_);
  }

  std::size_t dimension() const { return dimension_; }
  std::string_view strategy() const { return to_string(model().strategy()); }
  nb::list parameters() const { return list_variables(model().parameters()); }
  nb::list outputs() const { return list_variables(model().outputs()); }
  std::size_t constrained_dimension() const { return model().constrained_dimension(); }
  nb::list constrained_parameters() const { return list_variables(model().constrained_parameters()); }
  nb::list element_names() const { return list_elements(model().parameters()); }
  nb::list constrained_element_names() const { return list_elements(model().constrained_parameters()); }

  nb::dict sizes() const {
    nb::dict sizes;
    for (const auto& [name, size] : model().sizes()) sizes[name.c_str()] = size;
    return sizes;
  }

  const std::vector<std::string>& levels(std::string_view size) const { return model().levels(size); }

  nb::object flatten(const nb::dict& point) const {
    const Result flat(dimension_);
    std::ranges::copy(model().flatten(to_data(point)), flat.values.begin());
    return flat.array;
  }

  nb::object unconstrain(const nb::dict& point) {
    const Data data = to_data(point);
    const Result flat(dimension_);
    runner_.run_without_gil([&](Workspace&) { std::ranges::copy(model().unconstrain(data), flat.values.begin()); });
    return flat.array;
  }

  nb::object constrain(nb::handle given_rows, std::size_t count) {
    const std::size_t width = constrained_dimension();
    const Argument rows("x", given_rows, std::array{count, dimension_});
    const Result result(std::array{count, width});
    const auto work = [&](Workspace& workspace) {
      for (std::size_t k = 0; k < count; ++k)
        workspace.constrain(rows.values().subspan(k * dimension_, dimension_), result.values.subspan(k * width, width));
    };
    count == 1 ? runner_.run(Call::Constrain, 0, work) : runner_.run_without_gil(work);
    return result.array;
  }

  nb::object values(nb::handle given_rows, std::size_t count, OutputName name) {
    const std::size_t output = find_output(name);
    const std::size_t width = model().outputs()[output].size;
    const Argument rows("x", given_rows, std::array{count, dimension_});
    const Result result(std::array{count, width});
    runner_.run_without_gil([&](Workspace& workspace) {
      for (std::size_t k = 0; k < count; ++k) {
        workspace.value(output, rows.values().subspan(k * dimension_, dimension_),
                        result.values.subspan(k * width, width));
      }
    });
    return result.array;
  }

  /// The quick way, for plain arrays of the right shapes. Otherwise it does nothing, and gives false.
  bool replace_arrays(const nb::dict& arrays) {
    // NumPy may release the GIL as it converts, and another thread must then not write to the same room.
    if (std::exchange(is_replacing_, true)) return false;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_replacing_, [](bool* flag) { *flag = false; });
    replacements_.clear();
    for (const auto [key, given] : arrays) {
      std::string_view name;
      const auto conversion = nb::try_cast(key, name) ? conversions_.find(name) : conversions_.end();
      const auto values = conversion != conversions_.end() ? conversion->second.read(given) : std::nullopt;
      if (!values) return false;
      replacements_.push_back({name, *values});
    }
    runner_.replace([this](Model& idle) { idle.replace_values(replacements_); });
    return true;
  }

  void replace_entries(const nb::dict& entries) {
    const Data data = to_data(entries);
    runner_.replace([&](Model& idle) { idle.replace_data(data); });
  }

  nb::dict changing_data() const { return to_entries(runner_.changing_data()); }

  nb::tuple callback() {
    // A sampler would see a failure to compile only as a number.
    runner_.run(Call::Prepare, 0, [](Workspace& workspace) { workspace.prepare(Mode::Gradient); });
    return nb::make_tuple(reinterpret_cast<std::uintptr_t>(&vecfuse_log_density),
                          reinterpret_cast<std::uintptr_t>(context_.get()),
                          reinterpret_cast<std::uintptr_t>(&vecfuse_log_density_or_minus_inf));
  }

  nb::object value(nb::handle given_x, OutputName name) {
    const Argument x("x", given_x);
    if (!name) {
      double value = 0;
      runner_.run(Call::Value, 0, [&](Workspace& workspace) { value = workspace.value(x.values()); });
      return nb::float_(value);
    }
    const std::size_t output = find_output(name);
    const Variable& variable = model().outputs()[output];
    const Result result(variable.shape);
    runner_.run(Call::Value, output, [&](Workspace& workspace) { workspace.value(output, x.values(), result.values); });
    return result.unwrapped();
  }

  nb::tuple value_and_grad(nb::handle given_x) {
    const Argument x("x", given_x);
    const Result gradient(dimension_);
    double value = 0;
    runner_.run(Call::Gradient, 0,
                [&](Workspace& workspace) { value = workspace.gradient(x.values(), gradient.values); });
    return nb::make_tuple(value, gradient.array);
  }

  nb::tuple jvp(nb::handle given_x, nb::handle given_direction, OutputName name) {
    const Argument x("x", given_x);
    const Argument direction("direction", given_direction);
    if (!name) {
      Workspace::Slope slope{};
      runner_.run(Call::Jvp, 0, [&](Workspace& workspace) { slope = workspace.jvp(x.values(), direction.values()); });
      return nb::make_tuple(slope.value, slope.derivative);
    }
    const std::size_t output = find_output(name);
    const Variable& variable = model().outputs()[output];
    const Result result(variable.shape);
    const Result tangent(variable.shape);
    runner_.run(Call::Jvp, output, [&](Workspace& workspace) {
      workspace.jvp(output, x.values(), direction.values(), result.values, tangent.values);
    });
    return nb::make_tuple(result.unwrapped(), tangent.unwrapped());
  }

  nb::object vjp(nb::handle given_x, nb::handle given_cotangent, OutputName name) {
    const Argument x("x", given_x);
    const std::size_t output = find_output(name);
    const std::vector<std::size_t>& shape = model().outputs()[output].shape;
    const Argument cotangent =
        shape.size() < 2 ? Argument("cotangent", given_cotangent) : Argument("cotangent", given_cotangent, shape);
    const Result product(dimension_);
    runner_.run(Call::Vjp, output,
                [&](Workspace& workspace) { workspace.vjp(output, x.values(), cotangent.values(), product.values); });
    return product.array;
  }

  nb::object hvp(nb::handle given_x, nb::handle given_direction) {
    const Argument x("x", given_x);
    const Argument direction("direction", given_direction);
    const Result product(dimension_);
    runner_.run(Call::Hvp, 0,
                [&](Workspace& workspace) { workspace.hvp(x.values(), direction.values(), product.values); });
    return product.array;
  }

  nb::object hessian(nb::handle given_x) {
    const Argument x("x", given_x);
    const Result matrix(std::array{dimension_, dimension_});
    runner_.run(Call::Hessian, 0, [&](Workspace& workspace) { workspace.hessian(x.values(), matrix.values); });
    return matrix.array;
  }

  std::size_t find_output(OutputName name) const {
    if (!name) return 0;
    const std::vector<Variable>& outputs = model().outputs();
    const auto found = std::ranges::find(outputs, *name, &Variable::name);
    if (found != outputs.end()) return found - outputs.begin();
    std::string known;
    for (const Variable& output : outputs) known += (known.empty() ? "" : ", ") + output.name;
    throw Error(Error::Kind::Usage, "there is no output '" + std::string(*name) + "': the outputs are " + known);
  }

 private:
  const Model& model() const { return runner_.model(); }

  Runner runner_;
  CModel context_;
  std::size_t dimension_;
  std::map<std::string, Conversion, std::less<>> conversions_;
  std::vector<Replacement> replacements_;
  bool is_replacing_ = false;
};

void construct_compiled(Source* place, const Program& program, const std::optional<std::string>& strategy, int threads,
                        bool rewrite_data, const std::vector<std::string>& changing, bool jacobian,
                        const std::string& device, std::string_view precision) {
  const WithoutGil released;
  Options options{.threads = threads, .rewrite_data = rewrite_data, .changing = changing, .jacobian = jacobian};
  options.device = device;
  options.precision = parse_precision(precision);
  if (strategy) options.strategy = parse_strategy(*strategy);
  new (place) Source(program, options);
}

nb::list strategy_names() {
  nb::list names;
  for (const Strategy strategy : strategies()) names.append(to_string(strategy));
  return names;
}

/// nutpie's chains call a C function to learn what to keep of each draw.
int keep_flat_draw(std::size_t dimension, std::size_t /*kept*/, const double* x, double* draw, void* /*context*/) {
  std::copy_n(x, dimension, draw);
  return 0;
}

const char* exception_name(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::Program: return "ProgramError";
    case Error::Kind::Data: return "DataError";
    case Error::Kind::Usage: return "UsageError";
    case Error::Kind::Unavailable: return "UnavailableError";
    case Error::Kind::Host: return "HostError";
    case Error::Kind::Device: break;
  }
  return "Error";
}

void translate_error(const std::exception_ptr& thrown, void* /*unused*/) {
  if (!thrown) wait_for_exit();  // What unwinds the stack is no exception of C++.
  try {
    std::rethrow_exception(thrown);
  } catch (const Interruption& interruption) {
    raise_again(interruption);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("vecfuse._errors").attr(exception_name(error.kind()));
    PyErr_Format(type.ptr(), "%s", error.what());  // Unlike PyErr_SetString, it mends a quote cut inside a character.
    attach_cause(error);
  }
}

void define_model(nb::module_& module) {
  // None is let through, for Argument to refuse.
  const auto x = nb::arg("x").none();
  const auto direction = nb::arg("direction").none();
  const auto output = nb::arg("output") = nb::none();
  nb::class_<PythonModel>(module, "Model")
      .def(nb::init<const Source&, const nb::dict&>())
      .def_prop_ro("dimension", &PythonModel::dimension, "The length of the flat parameter vector.")
      .def_prop_ro("constrained_dimension", &PythonModel::constrained_dimension,
                   "The length of the flat vector of constrained values.")
      .def_prop_ro("element_names", &PythonModel::element_names, "The name of each element of the flat vector.")
      .def_prop_ro("constrained_element_names", &PythonModel::constrained_element_names,
                   "The name of each element of the flat vector of constrained values.")
      .def_prop_ro("strategy", &PythonModel::strategy, "The name of the strategy that runs this model.")
      .def_prop_ro("sizes", &PythonModel::sizes, "The value of each size name.")
      .def("value", &PythonModel::value, x, output,
           "Return the objective, or the named output: a float for a scalar, else an array.")
      .def("value_and_grad", &PythonModel::value_and_grad, x, "Return the objective and its gradient, a new array.")
      .def("jvp", &PythonModel::jvp, x, direction, output,
           "Return the objective, or the named output, and its derivative along `direction`.")
      .def("vjp", &PythonModel::vjp, x, nb::arg("cotangent").none(), output,
           "Return `cotangent` times the Jacobian of the first output, or of the named one.")
      .def("hvp", &PythonModel::hvp, x, direction, "Return the objective's Hessian times `direction`.")
      .def("hessian", &PythonModel::hessian, x, "Return the objective's dense Hessian, at one `hvp` per parameter.")
      .def("_parameters", &PythonModel::parameters)
      .def("_constrained_parameters", &PythonModel::constrained_parameters)
      .def("_outputs", &PythonModel::outputs)
      .def("_find_output", &PythonModel::find_output, output)
      .def("_levels", &PythonModel::levels)
      .def("_flatten", &PythonModel::flatten)
      .def("_constrain", &PythonModel::constrain)
      .def("_values", &PythonModel::values)
      .def("_unconstrain", &PythonModel::unconstrain)
      .def("_replace_arrays", &PythonModel::replace_arrays)
      .def("_replace_entries", &PythonModel::replace_entries)
      .def("_changing_data", &PythonModel::changing_data)
      .def("_callback", &PythonModel::callback);
}

void define_module(nb::module_& module) {
  import_numpy();
  nb::set_leak_warnings(false);  // A model that a daemon thread holds at exit is no reason to print.
  nb::register_exception_translator(translate_error);
  module.attr("__version__") = version();
  module.attr("keep_flat_draw_address") = reinterpret_cast<std::uintptr_t>(&keep_flat_draw);
  module.def("strategies", strategy_names, "Return the names of the strategies that this build has.");
  define_host_functions(module);
  define_builder(module);
  nb::class_<Source>(module, "Compiled")
      .def("__init__", construct_compiled, nb::arg("program"), nb::arg("strategy").none(), nb::arg("threads"),
           nb::arg("rewrite_data"), nb::arg("changing"), nb::arg("jacobian"), nb::arg("device"), nb::arg("precision"));
  define_model(module);
  define_diagnosis(module);
}

}  // namespace
}  // namespace vecfuse::python

NB_MODULE(_core, module) { vecfuse::python::define_module(module); }
