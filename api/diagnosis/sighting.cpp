#include "api/diagnosis/sighting.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "io/json_text.hpp"
#include "io/provenance.hpp"
#include "ir/program_access.hpp"
#include "lang/fault.hpp"

namespace vecfuse::api {
namespace {

using ir::Op;
using Role = ir::Input::Role;

bool adds_up(const Call& call) {
  return ir::category(call.reads_like) == ir::Category::Reduction || call.reads_like == Op::Cumsum ||
         call.reads_like == Op::MatVec;
}

/// The call as it was written, with numbers for its operands.
std::string spell(const Scene& scene, const Sighting& sighting) {
  if (sighting.call->reads_like == Op::Concat) return "concat(...)";
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const double operand : sighting.operands) arguments.push_back(describe_number(operand));
  for (const ir::NodeId node : is_elementwise(*sighting.call) ? std::vector<ir::NodeId>() : sighting.call->arguments)
    arguments.push_back(scene.program()[node].op == Op::Input ? scene.program().input_of(node).name : "...");
  std::string text = fmt::vformat(sighting.call->form, arguments);
  if (adds_up(*sighting.call) && sighting.least <= sighting.greatest)
    text +=
        fmt::format(", of numbers from {} to {},", describe_number(sighting.least), describe_number(sighting.greatest));
  return text;
}

std::string with_place(const Scene& scene, const Call& call, const std::string& cause) {
  const std::string& source = scene.program().source;
  if (const std::string* text = ir::ProgramAccess::text(scene.evaluation().program))
    return lang::report(*text, source, {static_cast<int>(call.line), static_cast<int>(call.column)}, cause);
  return call.line == 0 ? cause : fmt::format("{}:{}:{}: {}", source, call.line, call.column, cause);
}

}  // namespace

Sighting::Sighting(const Scene& scene, const Trace& trace, std::size_t call_number, std::size_t at)
    : call(&scene.calls()[call_number]),
      position(at),
      value(trace.value({call->result, at})),
      derivative(trace.derivative({call->result, at})),
      least(std::numeric_limits<double>::infinity()),
      greatest(-least) {
  for (const Element source : scene.sources(*call, at)) {
    const double operand = trace.value(source);
    if (is_elementwise(*call)) operands.push_back(operand);
    least = std::fmin(least, operand);
    greatest = std::fmax(greatest, operand);
  }
}

std::string describe_number(double x) {
  return std::isfinite(x) ? fmt::format("{}", x) : std::string(io::non_finite_name(x));
}

std::size_t row_of(const Scene& scene, Element datum) {
  const Array& array = *scene.array_of(datum.node);
  const std::size_t row = array.shape.size() == 2 ? datum.position / array.shape[1] : datum.position;
  return array.provenance ? array.provenance->row(row) : row + 1;
}

std::string describe_datum(const Scene& scene, Element element) {
  const ir::Input& input = scene.program().input_of(element.node);
  const Array& array = *scene.array_of(element.node);
  const double value = array.values[element.position];
  const Grouping* groups = input.role == Role::Index ? scene.grouping(input.extent) : nullptr;
  const std::string shown = groups != nullptr
                                ? io::json_string(groups->labels[static_cast<std::size_t>(value - input.from)])
                                : describe_number(value);
  if (array.shape.empty())
    return fmt::format("{} = {}{}", input.name, shown, array.origin.empty() ? "" : " (" + array.origin + ")");
  const std::string subscript = array.shape.size() == 2 ? fmt::format("{}, {}", element.position / array.shape[1],
                                                                      element.position % array.shape[1])
                                                        : std::to_string(element.position);
  return fmt::format("{}[{}] = {} ({}{}row {})", input.name, subscript, shown, array.origin,
                     array.origin.empty() ? "" : ", ", row_of(scene, element));
}

std::vector<Element> data_behind(const Scene& scene, const Call& call, std::size_t position) {
  constexpr std::size_t kMostShown = 4;
  constexpr std::size_t kMostVisited = 10'000;
  std::vector<Element> data;
  std::set<Element> seen;
  std::vector<std::pair<const Call*, std::size_t>> queue{{&call, position}};
  for (std::size_t next = 0; next < std::min(queue.size(), kMostVisited) && data.size() < kMostShown; ++next) {
    const auto [reader, at] = queue[next];
    // A gather and a product take a row of their index or matrix. Other sums belong to no one row.
    std::vector<Element> sources;
    if (reader->reads_like == Op::Gather || reader->reads_like == Op::Cumsum) {
      sources = {{reader->arguments.back(), at}};
    } else if (reader->reads_like == Op::MatVec) {
      const std::size_t columns = scene.length(scene.program().input_of(reader->arguments.back()).extent);
      if (columns > 0) sources = {{reader->arguments.back(), at * columns}};
    } else if (!adds_up(*reader)) {
      sources = scene.sources(*reader, at);
    }
    for (const Element source : sources) {
      if (!seen.insert(source).second) continue;
      if (const auto producer = scene.producer(source.node, static_cast<std::size_t>(reader - scene.calls().data()))) {
        queue.emplace_back(&scene.calls()[*producer], source.position);
      } else if (scene.array_of(source.node) != nullptr && !scene.program()[source.node].is_scalar()) {
        data.push_back(source);
      }
    }
  }
  return data;
}

std::string describe(const Scene& scene, const Sighting& sighting, const std::string& predicate) {
  const ir::SizeId size = scene.program()[sighting.call->result].size;
  std::string cause = spell(scene, sighting) + " " + predicate;
  if (size != ir::kScalar) cause += fmt::format(", at position {}", sighting.position);
  if (const Grouping* groups = scene.grouping(size))
    cause += fmt::format(" ({})", io::json_string(groups->labels[sighting.position]));
  std::string text = with_place(scene, *sighting.call, cause) + "\n";
  for (const Element datum : data_behind(scene, *sighting.call, sighting.position))
    text += fmt::format("  with {}\n", describe_datum(scene, datum));
  return text;
}

}  // namespace vecfuse::api
