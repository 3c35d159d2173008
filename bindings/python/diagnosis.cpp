#include "bindings/python/diagnosis.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <stdexcept>

#include "bindings/python/arrays.hpp"
#include "bindings/python/fork_gate.hpp"
#include "bindings/python/gil.hpp"
#include "bindings/python/source.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::python {
namespace {

/// Without the GIL, for work that binds the program.
template <class Work>
auto diagnose(const Program& program, const Work& work) {
  const ForkGate gate(!host_functions_of(program).empty());
  return without_gil(work);
}

void construct_evaluation(Evaluation* place, const Source& source, const nb::dict& arrays, nb::handle given_x) {
  const Argument x("x", given_x);
  new (place) Evaluation{source.program, to_data(arrays), {x.values().begin(), x.values().end()}, source.options};
}

nb::object as_python(const std::vector<double>& values, const std::vector<std::size_t>& shape) {
  const Result result(shape);
  if (values.size() != result.values.size()) throw std::logic_error("a probe's values do not fit its shape");
  std::ranges::copy(values, result.values.begin());
  return result.unwrapped();
}

nb::tuple probe_one(const Evaluation& evaluation, const std::string& name, bool adjoint) {
  const Probe found = diagnose(evaluation.program, [&] { return probe(evaluation, {name}, adjoint).front(); });
  return nb::make_tuple(as_python(found.values, found.shape),
                        adjoint ? as_python(found.adjoint, found.shape) : nb::none());
}

std::optional<std::string> cause(const Evaluation& evaluation, bool of_gradient, std::size_t output) {
  const Mode mode = of_gradient ? Mode::Gradient : Mode::Value;
  const auto found = diagnose(evaluation.program, [&] { return find_non_finite(evaluation, mode, output); });
  return found ? std::optional(found->text) : std::nullopt;
}

nb::tuple check(const Evaluation& evaluation) {
  const CrossCheck result = diagnose(evaluation.program, [&] { return cross_check(evaluation); });
  return nb::make_tuple(result.agrees && result.is_finite, result.worst_parameter, result.text);
}

std::filesystem::path dump(const Evaluation& evaluation, const std::filesystem::path& folder, const std::string& reason,
                           bool gradient) {
  return diagnose(evaluation.program, [&] { return write_dump({evaluation, reason, gradient}, folder); });
}

std::string explain_source(const Source& source, const std::string& form) {
  const WithoutGil released;
  return explain(source.program, parse_explanation(form), source.options);
}

std::string explain_with_data(const Source& source, const nb::dict& arrays, const std::string& form) {
  const Data data = to_data(arrays);
  return diagnose(source.program,
                  [&] { return explain(source.program, data, parse_explanation(form), source.options); });
}

}  // namespace

void define_diagnosis(nb::module_& module) {
  module.def("explain", explain_source);
  module.def("explain_with_data", explain_with_data);
  nb::class_<Evaluation>(module, "Evaluation")
      .def("__init__", construct_evaluation, nb::arg("compiled"), nb::arg("arrays"), nb::arg("x").none())
      .def("probe", probe_one)
      .def("find_non_finite", cause)
      .def("cross_check", check)
      .def("write_dump", dump);
}

}  // namespace vecfuse::python
