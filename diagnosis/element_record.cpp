#include "diagnosis/element_record.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "io/labels/provenance.hpp"
#include "io/text/json_text.hpp"
#include "ir/lower/program_access.hpp"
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
std::string spell(const DependenceGraph& graph, const ElementRecord& record) {
  if (record.call->reads_like == Op::Concat) return "concat(...)";
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const double operand : record.operands) arguments.push_back(describe_number(operand));
  for (const auto [node, giver] : is_elementwise(*record.call) ? std::vector<Use>() : record.call->arguments)
    arguments.push_back(graph.program()[node].op == Op::Input ? graph.program().input_of(node).name : "...");
  std::string text = fmt::vformat(record.call->form, arguments);
  if (adds_up(*record.call) && record.least <= record.greatest)
    text += fmt::format(", of numbers from {} to {},", describe_number(record.least), describe_number(record.greatest));
  return text;
}

std::string with_place(const DependenceGraph& graph, const Call& call, const std::string& cause) {
  const std::string& source = graph.program().source;
  if (const std::string* text = ir::ProgramAccess::text(graph.evaluation().program))
    return lang::report(*text, source, {static_cast<int>(call.line), static_cast<int>(call.column)}, cause);
  return call.line == 0 ? cause : fmt::format("{}:{}:{}: {}", source, call.line, call.column, cause);
}

/// The sources of a call that belong to one position of its result. Most of a sum's belong to no one row.
std::vector<Element> own_sources(const DependenceGraph& graph, const Call& call, std::size_t position) {
  const Use last = call.arguments.empty() ? Use{} : call.arguments.back();
  if (call.reads_like == Op::Gather) return {graph.element(last, position), graph.sources(call, position).front()};
  if (!adds_up(call)) return graph.sources(call, position);

  if (std::ranges::any_of(call.arguments, [&](Use argument) {
        return graph.array_of(argument.node) != nullptr && graph.program().input_of(argument.node).role != Role::Index;
      })) {
    for (const Element source : graph.sources(call, position))
      if (const Array* array = graph.array_of(source.node);
          array != nullptr && !std::isfinite(array->values[source.position]))
        return {source};
  }
  if (call.reads_like == Op::Cumsum) return {graph.element(last, position)};
  const std::size_t columns =
      call.reads_like == Op::MatVec ? graph.length(graph.program().input_of(last.node).extent) : 0;
  if (columns > 0) return {graph.element(last, position * columns)};
  return {};
}

std::string describe_place(const DependenceGraph& graph, Element datum) {
  const std::string& file = graph.array_of(datum.node)->origin;
  return fmt::format("({}{}row {})", file, file.empty() ? "" : ", ", row_of(graph, datum));
}

/// `X[1] = [0.5, 2] (d.json, row 2)`, for the row that a matrix's element is in.
std::string describe_row(const DependenceGraph& graph, Element element) {
  constexpr std::size_t kMostShown = 8;
  const Array& matrix = *graph.array_of(element.node);
  const std::size_t columns = matrix.shape[1];
  const std::size_t row = element.position / columns;
  std::string numbers;
  for (std::size_t k = 0; k < std::min(columns, kMostShown); ++k)
    numbers += (k == 0 ? "" : ", ") + describe_number(matrix.values[row * columns + k]);
  return fmt::format("{}[{}] = [{}{}] {}", graph.program().input_of(element.node).name, row, numbers,
                     columns > kMostShown ? ", ..." : "", describe_place(graph, element));
}

}  // namespace

ElementRecord::ElementRecord(const DependenceGraph& graph, const Trace& trace, std::size_t call_number, std::size_t at)
    : call(&graph.calls()[call_number]),
      position(at),
      value(trace.value({call->result, at})),
      derivative(trace.derivative({call->result, at})),
      least(std::numeric_limits<double>::infinity()),
      greatest(-least) {
  for (const Element source : graph.sources(*call, at)) {
    const double operand = trace.value(source);
    if (is_elementwise(*call)) operands.push_back(operand);
    least = std::fmin(least, operand);
    greatest = std::fmax(greatest, operand);
  }
}

std::string describe_number(double x) {
  return std::isfinite(x) ? fmt::format("{}", x) : std::string(io::non_finite_name(x));
}

std::size_t row_of(const DependenceGraph& graph, Element datum) {
  const Array& array = *graph.array_of(datum.node);
  const std::size_t row = array.shape.size() == 2 ? datum.position / array.shape[1] : datum.position;
  return array.provenance ? array.provenance->row(row) : row + 1;
}

std::string describe_datum(const DependenceGraph& graph, Element element) {
  const ir::Input& input = graph.program().input_of(element.node);
  const Array& array = *graph.array_of(element.node);
  const double value = array.values[element.position];
  const Grouping* groups = input.role == Role::Index ? graph.grouping(input.extent) : nullptr;
  const std::string shown = groups != nullptr
                                ? io::json_string(groups->labels[static_cast<std::size_t>(value - input.from)])
                                : describe_number(value);
  if (array.shape.empty())
    return fmt::format("{} = {}{}", input.name, shown, array.origin.empty() ? "" : " (" + array.origin + ")");
  const std::string subscript = array.shape.size() == 2 ? fmt::format("{}, {}", element.position / array.shape[1],
                                                                      element.position % array.shape[1])
                                                        : std::to_string(element.position);
  return fmt::format("{}[{}] = {} {}", input.name, subscript, shown, describe_place(graph, element));
}

std::vector<Element> data_behind(const DependenceGraph& graph, const Call& call, std::size_t position) {
  constexpr std::size_t kMostShown = 4;
  constexpr std::size_t kMostVisited = 10'000;
  std::vector<Element> data;
  std::set<Element> seen;
  std::vector<std::pair<const Call*, std::size_t>> queue{{&call, position}};
  for (std::size_t next = 0; next < std::min(queue.size(), kMostVisited) && data.size() < kMostShown; ++next) {
    const auto [reader, at] = queue[next];
    for (const Element source : own_sources(graph, *reader, at)) {
      if (!seen.insert(source).second) continue;
      if (source.producer) {
        queue.emplace_back(&graph.calls()[*source.producer], source.position);
      } else if (graph.array_of(source.node) != nullptr) {
        data.push_back(source);
      }
    }
  }
  return data;
}

std::string describe(const DependenceGraph& graph, const ElementRecord& record, const std::string& predicate) {
  const ir::SizeId size = graph.program()[record.call->result].size;
  std::string cause = spell(graph, record) + " " + predicate;
  if (size != ir::kScalar) cause += fmt::format(", at position {}", record.position);
  if (const Grouping* groups = graph.grouping(size))
    cause += fmt::format(" ({})", io::json_string(groups->labels[record.position]));
  std::string text = with_place(graph, *record.call, cause) + "\n";
  for (const Element datum : data_behind(graph, *record.call, record.position)) {
    const Array& array = *graph.array_of(datum.node);
    const bool stands_for_row = array.shape.size() == 2 && std::isfinite(array.values[datum.position]);
    text += fmt::format("  with {}\n", stands_for_row ? describe_row(graph, datum) : describe_datum(graph, datum));
  }
  return text;
}

}  // namespace vecfuse::api
