#include "diagnosis/element_record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "io/labels/provenance.hpp"
#include "io/text/json_text.hpp"
#include "ir/array/matrix_uses.hpp"
#include "ir/lower/program.hpp"
#include "lang/fault.hpp"
#include "lang/to_text.hpp"
#include "stats/constraints.hpp"

namespace vecfuse::api {
namespace {

using array::Op;

constexpr std::size_t kTimes = 2;  // Among the operands of an ode.

bool adds_up(const array::Node& operation) {
  const Op op = operation.op;
  return op == Op::Reduce || op == Op::Along || op == Op::Batch || op == Op::ScatterAdd || op == Op::Matmul;
}

/// `[0.5, 2]`, with only the start of a long list.
template <class Number>
std::string describe_list(std::size_t count, Number number, std::size_t most_shown = 8) {
  std::string list;
  for (std::size_t k = 0; k < std::min(count, most_shown); ++k) list += (k == 0 ? "" : ", ") + number(k);
  return "[" + list + (count > most_shown ? ", ...]" : "]");
}

std::string describe_value(const DependenceGraph& graph, Element datum) {
  const array::Declaration& input = *graph.input_of(datum.node);
  const double value = graph.array_of(datum.node)->values[datum.position];
  const Grouping* groups = input.role == ir::Input::Role::Index ? graph.grouping(input.into) : nullptr;
  return groups != nullptr ? io::json_string(groups->labels[static_cast<std::size_t>(value - input.from)])
                           : describe_number(value);
}

std::string describe_argument(const DependenceGraph& graph, const Trace& trace, NodeId operand, std::size_t core_rank,
                              std::span<const Element> sources) {
  const std::size_t most_shown = core_rank > 1 ? 3 : 8;
  const auto numbers = [&](std::span<const Element> line) {
    return describe_list(line.size(), [&](std::size_t k) { return describe_number(trace.value(line[k])); }, most_shown);
  };
  if (graph[operand].is_index())
    return core_rank == 0 && graph.array_of(operand) != nullptr ? describe_value(graph, sources[0]) : "...";
  if (core_rank == 0) return describe_number(trace.value(sources[0]));
  if (core_rank == 1 || sources.empty()) return numbers(sources);
  const std::size_t columns = graph.length(graph[operand].shape.back());
  return describe_list(
      sources.size() / columns, [&](std::size_t row) { return numbers(sources.subspan(row * columns, columns)); },
      most_shown);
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
  if (operation.op == Op::Batch || operation.op == Op::Host)
    return lang::spell(graph.source(), operation, record.arguments);
  if (operation.op == Op::Ode)
    return fmt::format("ode(..., {})", fmt::join(std::span(record.arguments).first(3), ", "));
  if (operation.op == Op::Concat) return "concat(...)";
  if (crosses_steps(operation)) return operation.op == Op::Scan ? "scan(...)" : "an argument of the step";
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

/// Of an ode or a host function: the time of a position, operands that line up with it, scalars, and whole vectors.
std::vector<Datum> own_opaque_sources(const DependenceGraph& graph, const array::Node& operation,
                                      std::size_t position) {
  const std::size_t within = position % graph.length(operation.size);
  std::vector<Datum> own;
  for (std::size_t k = 0; k < operation.operands.size(); ++k) {
    const NodeId operand = operation.operands[k];
    const array::Node& node = graph[operand];
    const auto at = [&](std::size_t place) { return graph.operand_element(operation, position, operand, place); };
    if (operation.op == Op::Ode && k == kTimes) {
      own.push_back({at(graph.coordinates(operation, position)[0]), false});
    } else if (node.shape.empty() || (operation.op == Op::Host && node.shape == operation.shape)) {
      own.push_back({at(within), false});
    } else if (node.shape.size() == 1 && graph.length(node.size) > 0) {
      own.push_back({at(0), true});
    }
  }
  return own;
}

/// The sources that belong to one position of an operation's result. Most of a sum's belong to no one row.
std::vector<Datum> own_sources(const DependenceGraph& graph, const array::Node& operation, std::size_t position) {
  if (is_opaque(operation)) return own_opaque_sources(graph, operation, position);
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
    for (const Element source : graph.used_sources(operation, position))
      if (const Array* array = graph.array_of(source.node);
          array != nullptr && !std::isfinite(array->values[source.position]))
        return {{source, false}};
  }
  const NodeId first = operation.operands.front();
  if (operation.op == Op::Along)
    return {{graph.operand_element(operation, position, first, position % graph.length(operation.size)), false}};
  const bool goes_by_rows = operation.op == Op::Batch ||
                            (graph[first].shape.size() > 1 &&
                             (operation.op == Op::Matmul ||
                              (operation.op == Op::Reduce && operation.axes.front() + 1 == graph[first].shape.size())));
  if (!goes_by_rows) return {};
  const std::vector<Element> sources = graph.sources(operation, position);
  const std::vector<std::span<const Element>> lines =
      operation.op == Op::Batch ? graph.by_operand(operation, sources) : std::vector{std::span<const Element>(sources)};
  for (std::size_t k = 0; k < lines.size(); ++k) {
    // Of a square matrix, the first row tells only which one of a batch it is.
    const bool is_lone_matrix =
        array::matrix_use(operation, k) != array::MatrixUse::None && graph[operation.operands[k]].shape.size() == 2;
    if (!lines[k].empty() && !is_lone_matrix) own.push_back({lines[k].front(), lines[k].size() > 1});
  }
  return own;
}

/// Such as `, in step 3 of the scan at line 7`, for each scan from the innermost.
std::string describe_steps(const DependenceGraph& graph, const ElementRecord& record) {
  const std::vector<NodeId>& scans = graph.nesting().scans_around(record.operation->body);
  const std::vector<std::size_t> steps = graph.steps(*record.operation, record.position);
  std::string text;
  for (std::size_t k = scans.size(); k-- > 0;) {
    const array::Node& scan = graph[scans[k]];
    text += fmt::format(", in step {} of the scan", graph.places({.op = Op::Scan, .shape = {scan.shape[0]}}, steps[k]));
    if (scan.position.line != 0) text += fmt::format(" at line {}", scan.position.line);
  }
  return text;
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
  if (operation->op != Op::Batch && !is_opaque(*operation)) return;
  for (const std::span<const Element> part : graph.by_operand(*operation, sources)) {
    const std::size_t k = arguments.size();
    arguments.push_back(describe_argument(graph, trace, operation->operands[k], graph.core_rank(*operation, k), part));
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

bool is_in_rows(const DependenceGraph& graph, Datum datum) {
  return graph[datum.node].shape.size() > (datum.stands_for_row ? 1 : 0);
}

std::vector<Datum> data_behind(const DependenceGraph& graph, const ElementRecord& record) {
  constexpr std::size_t kMostShown = 4;
  constexpr std::size_t kMostVisited = 10'000;
  std::vector<Datum> data;
  std::set<Element> seen;
  std::vector<std::tuple<const array::Node*, std::size_t, bool>> queue{{record.operation, record.position, false}};
  decltype(queue) states;
  for (std::size_t next = 0; next < kMostVisited && data.size() < kMostShown; ++next) {
    // All the earlier rows lie behind a state, so those count only if a step reads none of its own.
    if (next == queue.size()) {
      if (states.empty() || std::ranges::any_of(data, [&](Datum each) { return is_in_rows(graph, each); })) break;
      queue.insert(queue.end(), states.begin(), states.end());
      states.clear();
    }
    const auto [reader, at, stands_for_row] = queue[next];
    for (Datum source : own_sources(graph, *reader, at)) {
      // Only some of a whole solution's times would be at fault.
      const bool is_time =
          next == 0 && record.is_whole && reader->op == Op::Ode && graph.belongs_to(source, reader->operands[kTimes]);
      if (is_time || !seen.insert(source).second) continue;
      const array::Shape& shape = graph[source.node].shape;
      source.stands_for_row |= stands_for_row && (reader->op == Op::Map || crosses_steps(*reader)) && !shape.empty() &&
                               !reader->shape.empty() && shape.back() == reader->shape.back();
      if (graph.is_computed(source)) {
        (graph.is_state(graph[source.node]) ? states : queue)
            .emplace_back(&graph[source.node], source.position, source.stands_for_row);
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
  if (rank > 0 && !record.is_whole) cause += ", at position " + (rank == 1 ? places : "[" + places + "]");
  std::string text = with_place(graph, record.operation->position, cause + describe_steps(graph, record)) + "\n";
  if (!record.cause.empty()) text += fmt::format("  because {}\n", record.cause);
  for (const Datum datum : data_behind(graph, record))
    text +=
        fmt::format("  with {}\n", datum.stands_for_row ? describe_row(graph, datum) : describe_datum(graph, datum));
  return text;
}

}  // namespace vecfuse::api
