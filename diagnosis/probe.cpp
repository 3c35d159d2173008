// A probe parses the program again with a tap on its name, since folding may have left no node that stands for the name
// and only for it.

#include <fmt/format.h>

#include <algorithm>

#include "diagnosis/adjoints.hpp"
#include "ir/lower/program_access.hpp"
#include "lang/parse.hpp"
#include "lang/spelling.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/files.hpp"

namespace vecfuse {
namespace {

using api::tap_name;

std::size_t position_of(const std::vector<Variable>& variables, const std::string& name) {
  return static_cast<std::size_t>(std::ranges::find(variables, name, &Variable::name) - variables.begin());
}

class Prober {
 public:
  Prober(const Evaluation& evaluation, const std::vector<std::string>& names)
      : evaluation_(evaluation), body_(ir::ProgramAccess::body(evaluation.program)) {
    const std::string* text = ir::ProgramAccess::text(evaluation.program);
    text_ = text != nullptr ? *text : evaluation.program.to_text();
    for (const std::string& name : names)
      if (!is_wanted(name)) probes_.push_back({name});
  }

  /// Each is a further output.
  void read_values() {
    std::vector<std::string_view> known;
    const Program tapped = lang::parse(text_, body_.source, [&](Builder& builder, std::string_view name, Value value) {
      known.push_back(name);
      if (is_wanted(name)) builder.output(tap_name(name), value);
      return value;
    });
    for (const Probe& probe : probes_) {
      if (std::ranges::find(known, probe.name) != known.end()) continue;
      throw Error(Error::Kind::Usage, fmt::format("{}: there is no scalar or vector '{}' to probe{}", body_.source,
                                                  probe.name, lang::did_you_mean(probe.name, known)));
    }

    const Model model = Compiled(tapped, evaluation_.options).bind(evaluation_.data);
    auto labels = element_labels(tapped, evaluation_.data);
    Workspace workspace(model);
    for (Probe& probe : probes_) {
      const std::size_t output = position_of(model.outputs(), tap_name(probe.name));
      workspace.prepare(Mode::Value, output);
      probe.is_scalar = model.outputs()[output].is_scalar;
      probe.values.resize(model.outputs()[output].size);
      probe.labels = std::move(labels[tap_name(probe.name)]);
      workspace.value(output, evaluation_.x, probe.values);
    }
  }

  /// One at a time, since a tap on one name changes how the work around it is folded.
  void read_adjoints() {
    for (Probe& probe : probes_) {
      const auto is_probed = [&](std::string_view name) { return name == probe.name; };
      probe.adjoint = std::move(api::adjoints_of(evaluation_, evaluation_.options, text_, is_probed).front());
    }
  }

  std::vector<Probe> take() { return std::move(probes_); }

 private:
  bool is_wanted(std::string_view name) const {
    return std::ranges::find(probes_, name, &Probe::name) != probes_.end();
  }

  const Evaluation& evaluation_;
  const ir::Program& body_;
  std::string text_;
  std::vector<Probe> probes_;
};

}  // namespace

std::vector<Probe> probe(const Evaluation& evaluation, const std::vector<std::string>& names, bool adjoints) {
  if (names.empty()) return {};
  Prober prober(evaluation, names);
  prober.read_values();  // Also checks the length of x.
  if (adjoints) prober.read_adjoints();
  return prober.take();
}

}  // namespace vecfuse
