#include "diagnosis/dependence_graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/state.hpp"
#include "io/text/json_text.hpp"

namespace vecfuse::api {

using array::Op;

namespace {

std::string place(std::size_t coordinate, std::span<const std::string> labels) {
  return std::to_string(coordinate) + (labels.empty() ? "" : " (" + io::json_string(labels[coordinate]) + ")");
}

const Variable& parameter_at(const Model& model, std::size_t flat_position) {
  return *std::ranges::find_if(model.parameters(),
                               [&](const Variable& each) { return flat_position < each.offset + each.size; });
}

}  // namespace

DependenceGraph::DependenceGraph(const Evaluation& evaluation)
    : evaluation_(evaluation),
      source_(ir::ProgramAccess::graph(evaluation.program)),
      nesting_(source_),
      data_(source_, evaluation.data),
      sizes_(resolve_sizes(source_, data_)),
      lowered_(ir::lower(source_, lowering_options(evaluation.options, sizes_),
                         [](ir::Graph&, NodeId, ir::Value value) { return value; })) {
  for (ir::SizeId size = 0; size < lowered_.program.sizes.count(); ++size)
    lengths_.push_back(static_cast<std::size_t>(ir::evaluate(lowered_.program.sizes[size], sizes_)));
  for (NodeId id = 0; id < source_.node_count(); ++id) {
    const array::Node& node = source_[id];
    if (!nesting_.has_history(node.body)) {
      origins_.push_back(id);
      is_computed_.push_back(false);
      continue;
    }
    if (frames_.try_emplace(node.body, 1).second) {
      for (const NodeId scan : nesting_.scans_around(node.body)) frames_[node.body] *= length(source_[scan].shape[0]);
    }
    const ir::NodeId value = lowered_.values[id];
    if (node.op == Op::Input) input_nodes_.push_back(id);
    const auto passed_on = std::ranges::find_if(node.operands, [&](NodeId operand) {
      return node.op == Op::Let || (lowered_.values[operand] == value && source_[operand].shape == node.shape &&
                                    source_[operand].body == node.body);
    });
    origins_.push_back(passed_on != node.operands.end() ? origins_[*passed_on] : id);
    // Folding may have looked through slices and joins.
    if (const ir::Node& lowered = lowered_.program[value];
        node.body == 0 && lowered.op == ir::Op::Input && lowered.input() < input_nodes_.size()) {
      const NodeId input = input_nodes_[lowered.input()];
      if (node.shape.size() < 2 && source_[input].shape.size() == node.shape.size()) origins_.back() = input;
    }
    const bool is_signed_literal = node.op == Op::Map && node.function().name == "-" && node.operands.size() == 1 &&
                                   lowered_.program[value].op == ir::Op::Constant &&
                                   !is_computed_[origins_[node.operands[0]]];
    is_computed_.push_back(node.is_operation() && !is_signed_literal);
  }
}

std::size_t DependenceGraph::length(ir::SizeId size) const { return lengths_[size]; }

Element DependenceGraph::element(NodeId value, std::size_t position) const {
  return {origins_[value], source_[value].shape.empty() ? 0 : position};
}

Element DependenceGraph::output_element(std::size_t output, std::size_t position) const {
  return element(source_.result(output, evaluation_.options.jacobian), position);
}

Element DependenceGraph::parameter_element(std::size_t flat_position) const {
  for (std::size_t k = 0;; ++k) {
    const ir::Input& input = lowered_.program.inputs[k];
    if (!input.varies() || flat_position >= length(input.offset) + length(input.size)) continue;
    const std::size_t at = flat_position - length(input.offset);
    return {input_nodes_[k], source_.inputs[k].by_columns ? from_columns(lengths(source_[input_nodes_[k]]), at) : at};
  }
}

std::size_t DependenceGraph::flat_position(Element parameter) const {
  const array::Node& node = source_[parameter.node];
  const std::size_t offset = length(lowered_.program.inputs[node.input()].offset);
  if (!source_.inputs[node.input()].by_columns) return offset + parameter.position;
  std::vector<std::size_t> transposed = lengths(node);
  std::swap(transposed.back(), transposed[transposed.size() - 2]);
  return offset + from_columns(transposed, parameter.position);
}

std::vector<std::size_t> DependenceGraph::lengths(const array::Node& node) const {
  std::vector<std::size_t> lengths(node.shape.size());
  std::ranges::transform(node.shape, lengths.begin(), [this](ir::SizeId size) { return length(size); });
  return lengths;
}

std::vector<std::size_t> DependenceGraph::coordinates(const array::Node& node, std::size_t position) const {
  std::vector<std::size_t> coordinates(node.shape.size());
  for (std::size_t axis = coordinates.size(); axis-- > 0; position /= length(node.shape[axis]))
    coordinates[axis] = position % length(node.shape[axis]);
  return coordinates;
}

std::string DependenceGraph::places(const array::Node& node, std::size_t position) const {
  std::vector<std::string> places;
  for (const std::size_t coordinate : coordinates(node, position)) {
    const Grouping* groups = grouping(node.shape[places.size()]);
    places.push_back(place(coordinate, groups != nullptr ? std::span(groups->labels) : std::span<const std::string>()));
  }
  return fmt::format("{}", fmt::join(places, ", "));
}

std::string DependenceGraph::subscript(Element element) const {
  const array::Node& node = source_[element.node];
  if (node.shape.empty()) return "";
  return fmt::format("[{}]",
                     node.shape.size() == 1 ? std::to_string(element.position) : places(node, element.position));
}

const array::Constrained* DependenceGraph::constraint_of(NodeId id) const {
  if (id >= source_.written_count()) {
    // Each of these adds one parameter's Jacobian.
    id = source_[id].operands.back();
  }
  for (const auto& [input, constrained] : source_.constraints)
    if (id >= input_nodes_[input] && id <= constrained.log_jacobian && source_[id].op != Op::Constant)
      return &constrained;
  return nullptr;
}

std::vector<NodeId> DependenceGraph::operations_behind(std::size_t output) const {
  std::vector<bool> is_needed(source_.node_count());
  std::vector<NodeId> behind;
  for (std::vector waiting{output_element(output, 0).node}; !waiting.empty();) {
    const NodeId id = waiting.back();
    waiting.pop_back();
    if (is_needed[id] || !is_computed_[id]) continue;
    is_needed[id] = true;
    behind.push_back(id);
    for (const NodeId operand : source_nodes(source_[id])) waiting.push_back(origins_[operand]);
  }
  std::ranges::sort(behind);
  return behind;
}

const array::Declaration* DependenceGraph::input_of(NodeId id) const {
  const array::Node& origin = source_[origins_[id]];
  return origin.op == Op::Input ? &source_.inputs[origin.input()] : nullptr;
}

const Array* DependenceGraph::array_of(NodeId id) const {
  const array::Declaration* input = input_of(id);
  return input != nullptr && !input->varies() ? data_.find(input->name) : nullptr;
}

std::span<const double> DependenceGraph::positions_in(NodeId index, const array::Node& operation,
                                                      std::size_t position) const {
  return std::span(all_positions_in(index))
      .subspan(operand_element(operation, position, index, 0).position, length(source_[index].size));
}

const std::vector<double>& DependenceGraph::all_positions_in(NodeId index) const {
  const auto [entry, is_new] = positions_.try_emplace(index);
  std::vector<double>& positions = entry->second;
  if (!is_new) return positions;
  if (const Array* given = array_of(index)) {
    for (const double value : given->values) positions.push_back(value - input_of(index)->from);
    return positions;
  }
  ir::Program program = lowered_.program;
  program.outputs = {{"positions of an index", lowered_.values[index]}};
  positions.resize(element_count(source_[index]));
  const Compiled compiled(ir::ProgramAccess::derive(evaluation_.program, std::move(program)), {Strategy::Loops});
  Workspace(compiled.bind(evaluation_.data)).value(0, evaluation_.x, positions);
  return positions;
}

std::string element_name(const Model& model, const Variable& variable, std::size_t position) {
  if (variable.shape.size() < 2) return variable.element_name(position);
  if (variable.by_columns) position = from_columns(variable.shape, position);
  std::vector<std::string> places(variable.shape.size());
  for (std::size_t axis = places.size(); axis-- > 0; position /= variable.shape[axis])
    places[axis] = place(position % variable.shape[axis], model.levels(variable.axes[axis]));
  return fmt::format("{}[{}]", variable.name, fmt::join(places, ", "));
}

std::string parameter_name(const Model& model, std::size_t flat_position) {
  const Variable& parameter = parameter_at(model, flat_position);
  return element_name(model, parameter, flat_position - parameter.offset);
}

std::string describe_parameter(const Program& program, const Model& model, std::size_t flat_position) {
  const bool is_free = constraints_of(program).contains(parameter_at(model, flat_position).name);
  return (is_free ? "the free number " : "") + parameter_name(model, flat_position);
}

}  // namespace vecfuse::api
