#include "bindings/python/host.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <stdexcept>

#include "bindings/python/arrays.hpp"
#include "bindings/python/fork_gate.hpp"
#include "bindings/python/formulas.hpp"
#include "bindings/python/gil.hpp"
#include "ir/array/host.hpp"
#include "ir/lower/program.hpp"
#include "ir/vector/host_function.hpp"

namespace vecfuse::python {
namespace {

SharedObject share(nb::object object) {
  return {object.release().ptr(), [](PyObject* last) {
            if (!Py_IsInitialized()) return;
            const WithGil held;
            unless_exiting([last] { Py_DECREF(last); });
          }};
}

/// An `Exception` of a Python function.
struct Failure : std::runtime_error {
  Failure(const std::string& text, SharedObject exception) : runtime_error(text), raised(std::move(exception)) {}

  SharedObject raised;
};

/// The exception that is set, with its traceback.
nb::object take_exception() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  unless_exiting([&] { PyErr_NormalizeException(&type, &value, &traceback); });
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return nb::steal(value);
}

void raise(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

/// Such as `ValueError: too large`.
std::string describe(nb::handle exception) {
  const nb::object text = nb::steal(unless_exiting([&] { return PyObject_Str(exception.ptr()); }));
  const char* words = text.is_valid() ? PyUnicode_AsUTF8AndSize(text.ptr(), nullptr) : nullptr;
  PyErr_Clear();
  const std::string type = nb::str(exception.type().attr("__name__")).c_str();
  return words != nullptr && *words != '\0' ? type + ": " + words : type;
}

/// What it throws holds no Python object but a SharedObject, since it is caught without the GIL.
nb::object invoke(const SharedObject& function, const nb::tuple& arguments) {
  PyObject* result = call_python(function.get(), arguments.ptr());
  if (result != nullptr) return nb::steal(result);
  const nb::object raised = take_exception();
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): see its comment.
  if (!PyErr_GivenExceptionMatches(raised.ptr(), PyExc_Exception)) throw Interruption{share(raised)};
  throw Failure(describe(raised), share(raised));
}

void require_python() {
  if (!Py_IsInitialized()) throw std::runtime_error("Python is exiting");
}

/// Python gets copies, which it may keep or change. They come as lists: each array or list of arrays of the rule in
/// turn.
class RuleCall {
 public:
  void add(HostInputs inputs) {
    nb::list arrays;
    for (const HostInput& input : inputs) {
      const Result copy(input.shape);
      std::ranges::copy(input.values, copy.values.begin());
      arrays.append(copy.array);
    }
    lists_.append(arrays);
  }
  /// None stands for one that nothing reads.
  void add(HostOutputs outputs) {
    nb::list arrays;
    for (const HostOutput& output : outputs)
      arrays.append(output.is_active ? results_.emplace_back(Result(output.shape), output.values).first.array
                                     : nb::none());
    lists_.append(arrays);
  }
  template <class T>
  void add(const HostArray<T>& array) {
    add(std::span(&array, 1));
  }

  void run(const SharedObject& rule) const {
    invoke(rule, nb::tuple(lists_));
    for (const auto& [result, place] : results_) std::ranges::copy(result.values, place.begin());
  }

 private:
  nb::list lists_;
  std::vector<std::pair<Result, std::span<double>>> results_;
};

/// `rule` is None or one of the adapters of `_host`, which fills its last list of arrays.
template <class Rule>
void set_rule(Rule& place, const nb::object& rule) {
  if (rule.is_none()) return;
  place = [shared = share(rule)](const auto&... arrays) {
    require_python();
    const WithGil held;
    RuleCall call;
    (call.add(arrays), ...);
    call.run(shared);
  };
}

Shape call_shape_rule(const SharedObject& rule, const std::vector<Shape>& shapes) {
  require_python();
  const WithGil held;
  std::vector<Formulas> formulas(shapes.size());
  std::ranges::transform(shapes, formulas.begin(), to_formulas);
  return to_shape(nb::cast<Formulas>(invoke(rule, nb::make_tuple(formulas))));
}

void register_rules(const std::string& name, std::size_t arity, const nb::object& shape, const nb::object& value,
                    const nb::object& vjp, const nb::object& jvp, const nb::object& hvp) {
  HostFunction function{arity};
  if (!shape.is_none())
    function.shape = [rule = share(shape)](const std::vector<Shape>& shapes) { return call_shape_rule(rule, shapes); };
  set_rule(function.value, value);
  set_rule(function.vjp, vjp);
  set_rule(function.jvp, jvp);
  set_rule(function.hvp, hvp);
  register_function(name, std::move(function));
}

std::optional<Registration> find_registration(std::string_view name) {
  auto function = array::find_host_function(name);
  return function ? std::optional(Registration{std::move(function)}) : std::nullopt;
}

}  // namespace

void raise_again(const Interruption& interruption) { raise(interruption.raised.get()); }

void attach_cause(const Error& error) {
  const auto* outer = dynamic_cast<const std::nested_exception*>(&error);
  if (outer == nullptr) return;
  try {
    outer->rethrow_nested();
  } catch (const Interruption& interruption) {
    raise_again(interruption);
  } catch (const Failure& failure) {
    const nb::object exception = take_exception();
    PyException_SetCause(exception.ptr(), nb::borrow(failure.raised.get()).release().ptr());
    raise(exception);
  } catch (const std::exception&) {
    return;  // The message has all of it.
  }
}

std::vector<std::string> host_functions_of(const Program& program) {
  return array::host_functions_in(ir::ProgramAccess::graph(program));
}

void define_host_functions(nb::module_& module) {
  nb::class_<Registration>(module, "Registration").def_prop_ro("name", [](const Registration& registration) {
    return registration.function->name;
  });
  const auto rule = nb::arg().none();
  module.def("register_function", register_rules, nb::arg(), nb::arg(), rule, rule, rule, rule, rule);
  module.def("unregister_function", unregister_function);
  module.def("find_registration", find_registration);
  module.def("before_fork", ForkGate::before_fork);
  module.def("after_fork_in_parent", ForkGate::in_parent);
  module.def("after_fork_in_child", ForkGate::in_child);
}

}  // namespace vecfuse::python
