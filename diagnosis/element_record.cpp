#include "diagnosis/element_record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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
  return op == Op::Reduce || op == Op::Along || op == Op::Batch || op == Op::ScatterAdd || op == Op::Matmul;
}

/// The operation as it was written, with numbers for its operands.
std::string spell(const DependenceGraph& graph, const ElementRecord& record) {
  const array::Node& operation = *record.operation;
  if (operation.op == Op::Concat) return "concat(...)";
  std::vector<std::string> words(operation.operands.size(), "...");
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (const array::Declaration* input = graph.input_of(operation.operands[k])) words[k] = input->name;
    if (operation.op == Op::Map) words[k] = describe_number(record.operands[k]);
  }
  std::string text = lang::spell(graph.source(), operation, words);
  if (adds_up(operation) && record.least <= record.greatest)
    text += fmt::format(", of numbers from {} to {},", describe_number(record.least), describe_number(record.greatest));
  return text;
}

std::string with_place(const DependenceGraph& graph, array::Position position, const std::string& cause) {
  const std::string* text = ir::ProgramAccess::text(graph.evaluation().program);
  return text != nullptr ? lang::report(*text, graph.source(), position, cause)
                         : graph.source().place(position) + cause;
}

/// The sources that belong to one position of an operation's result. Most of a sum's belong to no one row.
std::vector<Element> own_sources(const DependenceGraph& graph, const array::Node& operation, std::size_t position) {
  if (operation.op == Op::Subscript) {
    std::vector<Element> sources = graph.index_sources(operation, position);
    sources.push_back(graph.sources(operation, position).front());
    return sources;
  }
  if (!adds_up(operation)) return graph.sources(operation, position);

  if (std::ranges::any_of(operation.operands, [&](NodeId operand) {
        return graph.array_of(operand) != nullptr && graph.input_of(operand)->role != ir::Input::Role::Index;
      })) {
    for (const Element source : graph.sources(operation, position))
      if (const Array* array = graph.array_of(source.node);
          array != nullptr && !std::isfinite(array->values[source.position]))
        return {source};
  }
  const NodeId first = operation.operands.front();
  if (operation.op == Op::Along) return {graph.element(first, position)};
  // The first element of a row stands for the row.
  const bool goes_by_rows = operation.op == Op::Matmul ? graph[first].shape.size() > 1
                                                       : operation.op != Op::ScatterAdd && !operation.shape.empty();
  std::vector<Element> sources = goes_by_rows ? graph.sources(operation, position) : std::vector<Element>();
  sources.resize(std::min<std::size_t>(sources.size(), 1));
  return sources;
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
  const std::size_t row =
      array.shape.size() > 1 ? datum.position / (array.values.size() / array.shape[0]) : datum.position;
  return array.provenance ? array.provenance->row(row) : row + 1;
}

std::string describe_datum(const DependenceGraph& graph, Element element) {
  const array::Declaration& input = *graph.input_of(element.node);
  const Array& array = *graph.array_of(element.node);
  const double value = array.values[element.position];
  const Grouping* groups = input.role == ir::Input::Role::Index ? graph.grouping(input.into) : nullptr;
  const std::string shown = groups != nullptr
                                ? io::json_string(groups->labels[static_cast<std::size_t>(value - input.from)])
                                : describe_number(value);
  if (array.shape.empty())
    return fmt::format("{} = {}{}", input.name, shown, array.origin.empty() ? "" : " (" + array.origin + ")");
  return fmt::format("{}{} = {} {}", input.name, graph.subscript(element), shown, describe_place(graph, element));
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
  const array::Shape& shape = record.operation->shape;
  const std::vector<std::size_t> at = graph.coordinates(*record.operation, record.position);
  std::vector<std::string> places;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Grouping* groups = graph.grouping(shape[axis]);
    places.push_back(
        fmt::format("{}{}", at[axis], groups != nullptr ? " (" + io::json_string(groups->labels[at[axis]]) + ")" : ""));
  }
  std::string cause = spell(graph, record) + " " + predicate;
  if (shape.size() == 1) cause += ", at position " + places[0];
  if (shape.size() > 1) cause += fmt::format(", at position [{}]", fmt::join(places, ", "));
  std::string text = with_place(graph, record.operation->position, cause) + "\n";
  for (const Element datum : data_behind(graph, *record.operation, record.position)) {
    const Array& array = *graph.array_of(datum.node);
    const bool stands_for_row = array.shape.size() == 2 && std::isfinite(array.values[datum.position]);
    text += fmt::format("  with {}\n", stands_for_row ? describe_row(graph, datum) : describe_datum(graph, datum));
  }
  return text;
}

}  // namespace vecfuse::api
