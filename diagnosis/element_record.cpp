#include "diagnosis/element_record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "io/labels/provenance.hpp"
#include "io/text/json_text.hpp"
#include "ir/lower/program.hpp"
#include "lang/fault.hpp"
#include "lang/to_text.hpp"
#include "stats/constraints.hpp"

namespace vecfuse::api {
namespace {

using array::Op;

bool adds_up(const array::Node& operation) {
  const Op op = operation.op;
  return op == Op::Reduce || op == Op::Along || op == Op::Batch || op == Op::ScatterAdd || op == Op::Matmul;
}

/// `[0.5, 2]`, with only the start of a long list.
template <class Number>
std::string describe_list(std::size_t count, Number number) {
  constexpr std::size_t kMostShown = 8;
  std::string list;
  for (std::size_t k = 0; k < std::min(count, kMostShown); ++k) list += (k == 0 ? "" : ", ") + number(k);
  return "[" + list + (count > kMostShown ? ", ...]" : "]");
}

std::string describe_value(const DependenceGraph& graph, Element datum) {
  const array::Declaration& input = *graph.input_of(datum.node);
  const double value = graph.array_of(datum.node)->values[datum.position];
  const Grouping* groups = input.role == ir::Input::Role::Index ? graph.grouping(input.into) : nullptr;
  return groups != nullptr ? io::json_string(groups->labels[static_cast<std::size_t>(value - input.from)])
                           : describe_number(value);
}

/// Those of a Batch, operand by operand.
std::vector<std::span<const Element>> split_sources(const DependenceGraph& graph, const array::Node& batch,
                                                    std::span<const Element> sources) {
  std::vector<std::span<const Element>> parts;
  for (const NodeId operand : batch.operands) {
    std::size_t count = 1;
    for (const ir::SizeId size : std::span(graph[operand].shape).last(batch.function().core_rank(parts.size())))
      count *= graph.length(size);
    parts.push_back(sources.first(count));
    sources = sources.subspan(count);
  }
  return parts;
}

std::string describe_argument(const DependenceGraph& graph, const Trace& trace, NodeId operand, std::size_t core_rank,
                              std::span<const Element> sources) {
  const auto numbers = [&](std::span<const Element> line) {
    return describe_list(line.size(), [&](std::size_t k) { return describe_number(trace.value(line[k])); });
  };
  if (graph[operand].is_index()) return graph.array_of(operand) != nullptr ? describe_value(graph, sources[0]) : "...";
  if (core_rank == 0) return describe_number(trace.value(sources[0]));
  if (core_rank == 1 || sources.empty()) return numbers(sources);
  const std::size_t columns = graph.length(graph[operand].shape.back());
  return describe_list(sources.size() / columns,
                       [&](std::size_t row) { return numbers(sources.subspan(row * columns, columns)); });
}

/// The user wrote none of a constraint's operations, so they are named by what they are for.
std::string spell_constraint(const DependenceGraph& graph, const ElementRecord& record,
                             const array::Constrained& constrained) {
  const std::string& name = constrained.declared.name;
  const std::string subject = record.node == constrained.value ? name : "the log-Jacobian of " + name;
  if (record.node >= graph.source().written_count()) {
    return fmt::format("the objective, {}, plus {}, {},", describe_number(record.operands[0]), subject,
                       describe_number(record.operands[1]));
  }
  if (record.operation->op == Op::Reduce) {
    return fmt::format("{}, a sum of terms from {} to {},", subject, describe_number(record.least),
                       describe_number(record.greatest));
  }
  if (record.operation->op == Op::Batch) {
    return fmt::format("{}, as {} of the free numbers {},", subject, stats::to_string(constrained.kind),
                       record.arguments[0]);
  }
  const double lower = record.operands[1];
  const double upper = record.operands[2];
  std::string bounds = constrained.lower ? "lower=" + describe_number(lower) : "";
  if (constrained.upper) bounds += (bounds.empty() ? "upper=" : " and upper=") + describe_number(upper);
  return fmt::format("{}, from the free number {} with {},{}", subject, describe_number(record.operands[0]), bounds,
                     lower >= upper ? " which leaves no room," : "");
}

/// The operation as it was written, with numbers for its operands.
std::string spell(const DependenceGraph& graph, const ElementRecord& record) {
  const array::Node& operation = *record.operation;
  if (const array::Constrained* constrained = operation.has_function() ? graph.constraint_of(record.node) : nullptr)
    return spell_constraint(graph, record, *constrained);
  if (operation.op == Op::Batch) return lang::spell(graph.source(), operation, record.arguments);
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
std::vector<Datum> own_sources(const DependenceGraph& graph, const array::Node& operation, std::size_t position) {
  std::vector<Datum> own;
  if (operation.op == Op::Subscript)
    for (const Element index : graph.index_sources(operation, position)) own.push_back({index, false});
  if (!adds_up(operation)) {
    for (const Element source : graph.sources(operation, position)) own.push_back({source, false});
    return own;
  }

  if (std::ranges::any_of(operation.operands, [&](NodeId operand) {
        return graph.array_of(operand) != nullptr && graph.input_of(operand)->role != ir::Input::Role::Index;
      })) {
    for (const Element source : graph.sources(operation, position))
      if (const Array* array = graph.array_of(source.node);
          array != nullptr && !std::isfinite(array->values[source.position]))
        return {{source, false}};
  }
  const NodeId first = operation.operands.front();
  if (operation.op == Op::Along) return {{graph.element(first, position), false}};
  const bool goes_by_rows = operation.op == Op::Batch ||
                            (graph[first].shape.size() > 1 &&
                             (operation.op == Op::Matmul ||
                              (operation.op == Op::Reduce && operation.axes.front() + 1 == graph[first].shape.size())));
  if (!goes_by_rows) return {};
  const std::vector<Element> sources = graph.sources(operation, position);
  for (const auto line : operation.op == Op::Batch ? split_sources(graph, operation, sources)
                                                   : std::vector{std::span<const Element>(sources)})
    if (!line.empty()) own.push_back({line.front(), line.size() > 1});
  return own;
}

std::string describe_file(const Array& array) { return array.origin.empty() ? "" : " (" + array.origin + ")"; }

std::string describe_place(const DependenceGraph& graph, Element datum) {
  const std::string& file = graph.array_of(datum.node)->origin;
  return fmt::format("({}{}row {})", file, file.empty() ? "" : ", ", row_of(graph, datum));
}

/// `X[1] = [0.5, 2] (d.json, row 2)`, for the line along the last axis that an element is in.
std::string describe_row(const DependenceGraph& graph, Element element) {
  const Array& array = *graph.array_of(element.node);
  const std::size_t columns = array.shape.back();
  const std::size_t row = element.position / columns;
  array::Node rows{.op = Op::Input, .shape = graph[element.node].shape};
  rows.shape.pop_back();
  const std::string numbers =
      describe_list(columns, [&](std::size_t k) { return describe_value(graph, {element.node, row * columns + k}); });
  const std::string& name = graph.input_of(element.node)->name;
  if (rows.shape.empty()) return fmt::format("{} = {}{}", name, numbers, describe_file(array));
  return fmt::format("{}[{}] = {} {}", name, rows.shape.size() == 1 ? std::to_string(row) : graph.places(rows, row),
                     numbers, describe_place(graph, element));
}

}  // namespace

ElementRecord::ElementRecord(const DependenceGraph& graph, const Trace& trace, NodeId id, std::size_t at)
    : node(id),
      operation(&graph[id]),
      position(at),
      value(trace.value({id, at})),
      derivative(trace.derivative({id, at})) {
  const std::vector<Element> sources = graph.sources(*operation, at);
  for (const Element source : sources) {
    const double operand = trace.value(source);
    if (operation->op == Op::Map) operands.push_back(operand);
    least = std::fmin(least, operand);
    greatest = std::fmax(greatest, operand);
  }
  if (operation->op != Op::Batch) return;
  for (const std::span<const Element> part : split_sources(graph, *operation, sources)) {
    const std::size_t k = arguments.size();
    arguments.push_back(
        describe_argument(graph, trace, operation->operands[k], operation->function().core_rank(k), part));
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
  const std::string shown = describe_value(graph, element);
  if (array.shape.empty()) return fmt::format("{} = {}{}", input.name, shown, describe_file(array));
  return fmt::format("{}{} = {} {}", input.name, graph.subscript(element), shown, describe_place(graph, element));
}

std::vector<Datum> data_behind(const DependenceGraph& graph, const array::Node& operation, std::size_t position) {
  constexpr std::size_t kMostShown = 4;
  constexpr std::size_t kMostVisited = 10'000;
  std::vector<Datum> data;
  std::set<Element> seen;
  std::vector<std::tuple<const array::Node*, std::size_t, bool>> queue{{&operation, position, false}};
  for (std::size_t next = 0; next < std::min(queue.size(), kMostVisited) && data.size() < kMostShown; ++next) {
    const auto [reader, at, stands_for_row] = queue[next];
    for (Datum source : own_sources(graph, *reader, at)) {
      if (!seen.insert(source).second) continue;
      const array::Shape& shape = graph[source.node].shape;
      source.stands_for_row |=
          stands_for_row && reader->op == Op::Map && !shape.empty() && shape.back() == reader->shape.back();
      if (graph.is_computed(source)) {
        queue.emplace_back(&graph[source.node], source.position, source.stands_for_row);
      } else if (graph.array_of(source.node) != nullptr) {
        data.push_back(source);
      }
    }
  }
  return data;
}

std::string describe(const DependenceGraph& graph, const ElementRecord& record, const std::string& predicate) {
  const std::size_t rank = record.operation->shape.size();
  const std::string places = graph.places(*record.operation, record.position);
  std::string cause = spell(graph, record) + " " + predicate;
  if (rank > 0) cause += ", at position " + (rank == 1 ? places : "[" + places + "]");
  std::string text = with_place(graph, record.operation->position, cause) + "\n";
  for (const Datum datum : data_behind(graph, *record.operation, record.position))
    text +=
        fmt::format("  with {}\n", datum.stands_for_row ? describe_row(graph, datum) : describe_datum(graph, datum));
  return text;
}

}  // namespace vecfuse::api
