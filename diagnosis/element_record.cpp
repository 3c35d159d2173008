#include "diagnosis/element_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/labels/provenance.hpp"
#include "io/text/json_text.hpp"
#include "ir/lower/program.hpp"
#include "lang/fault.hpp"
#include "lang/to_text.hpp"

namespace vecfuse::api {
namespace {

using array::Op;

bool adds_up(const array::Node& operation) {
  const Op op = operation.op;
  return op == Op::Reduce || op == Op::Cumsum || op == Op::ScatterAdd || op == Op::MatVec || op == Op::VecMat;
}

/// The operation as it was written, with numbers for its operands.
std::string spell(const DependenceGraph& graph, const ElementRecord& record) {
  const array::Node& operation = *record.operation;
  if (operation.op == Op::Concat) return "concat(...)";
  std::vector<std::string> words(operation.operands.size(), "...");
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (const ir::Input* input = graph.input_of(operation.operands[k])) words[k] = input->name;
    if (operation.op == Op::Map) words[k] = describe_number(record.operands[k]);
  }
  std::string text = lang::spell(graph.source(), operation, words);
  if (adds_up(operation) && record.least <= record.greatest)
    text += fmt::format(", of numbers from {} to {},", describe_number(record.least), describe_number(record.greatest));
  return text;
}

std::string with_place(const DependenceGraph& graph, array::Position position, const std::string& cause) {
  const std::string& source = graph.source().source;
  const auto [line, column] = position;
  if (const std::string* text = ir::ProgramAccess::text(graph.evaluation().program))
    return lang::report(*text, source, {line, column}, cause);
  return line == 0 ? cause : fmt::format("{}:{}:{}: {}", source, line, column, cause);
}

/// The sources that belong to one position of an operation's result. Most of a sum's belong to no one row.
std::vector<Element> own_sources(const DependenceGraph& graph, const array::Node& operation, std::size_t position) {
  if (operation.op == Op::Take)
    return {graph.element(operation.operands[1], position), graph.sources(operation, position).front()};
  if (!adds_up(operation)) return graph.sources(operation, position);

  if (std::ranges::any_of(operation.operands, [&](NodeId operand) {
        return graph.array_of(operand) != nullptr && graph.input_of(operand)->role != ir::Input::Role::Index;
      })) {
    for (const Element source : graph.sources(operation, position))
      if (const Array* array = graph.array_of(source.node);
          array != nullptr && !std::isfinite(array->values[source.position]))
        return {source};
  }
  const NodeId last = operation.operands.back();
  if (operation.op == Op::Cumsum) return {graph.element(last, position)};
  const std::size_t columns = operation.op == Op::MatVec ? graph.length(graph[last].shape[1]) : 0;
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
  return fmt::format("{}[{}] = [{}{}] {}", graph.input_of(element.node)->name, row, numbers,
                     columns > kMostShown ? ", ..." : "", describe_place(graph, element));
}

}  // namespace

ElementRecord::ElementRecord(const DependenceGraph& graph, const Trace& trace, NodeId id, std::size_t at)
    : operation(&graph[id]), position(at), value(trace.value({id, at})), derivative(trace.derivative({id, at})) {
  for (const Element source : graph.sources(*operation, at)) {
    const double operand = trace.value(source);
    if (operation->op == Op::Map) operands.push_back(operand);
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
  const ir::Input& input = *graph.input_of(element.node);
  const Array& array = *graph.array_of(element.node);
  const double value = array.values[element.position];
  const Grouping* groups = input.role == ir::Input::Role::Index ? graph.grouping(input.extent) : nullptr;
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

std::vector<Element> data_behind(const DependenceGraph& graph, const array::Node& operation, std::size_t position) {
  constexpr std::size_t kMostShown = 4;
  constexpr std::size_t kMostVisited = 10'000;
  std::vector<Element> data;
  std::set<Element> seen;
  std::vector<std::pair<const array::Node*, std::size_t>> queue{{&operation, position}};
  for (std::size_t next = 0; next < std::min(queue.size(), kMostVisited) && data.size() < kMostShown; ++next) {
    const auto [reader, at] = queue[next];
    for (const Element source : own_sources(graph, *reader, at)) {
      if (!seen.insert(source).second) continue;
      if (graph.is_computed(source)) {
        queue.emplace_back(&graph[source.node], source.position);
      } else if (graph.array_of(source.node) != nullptr) {
        data.push_back(source);
      }
    }
  }
  return data;
}

std::string describe(const DependenceGraph& graph, const ElementRecord& record, const std::string& predicate) {
  const ir::SizeId size = record.operation->size();
  std::string cause = spell(graph, record) + " " + predicate;
  if (size != ir::kScalar) cause += fmt::format(", at position {}", record.position);
  if (const Grouping* groups = graph.grouping(size))
    cause += fmt::format(" ({})", io::json_string(groups->labels[record.position]));
  std::string text = with_place(graph, record.operation->position, cause) + "\n";
  for (const Element datum : data_behind(graph, *record.operation, record.position)) {
    const Array& array = *graph.array_of(datum.node);
    const bool stands_for_row = array.shape.size() == 2 && std::isfinite(array.values[datum.position]);
    text += fmt::format("  with {}\n", stands_for_row ? describe_row(graph, datum) : describe_datum(graph, datum));
  }
  return text;
}

}  // namespace vecfuse::api
