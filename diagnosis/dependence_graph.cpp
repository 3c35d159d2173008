#include "diagnosis/dependence_graph.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/lower/program.hpp"

namespace vecfuse::api {

using array::Op;

DependenceGraph::DependenceGraph(const Evaluation& evaluation)
    : evaluation_(evaluation),
      source_(*ir::ProgramAccess::graph(evaluation.program)),
      lowered_(ir::lower(source_)),
      data_(lowered_.program, evaluation.data),
      sizes_(resolve_sizes(lowered_.program, data_)) {
  std::vector<NodeId> input_nodes;
  for (NodeId id = 0; id < source_.node_count(); ++id) {
    const array::Node& node = source_[id];
    const ir::NodeId value = lowered_.values[id];
    if (node.op == Op::Input) input_nodes.push_back(id);
    const auto passed_on =
        std::ranges::find(node.operands, value, [&](NodeId operand) { return lowered_.values[operand]; });
    origins_.push_back(passed_on != node.operands.end() ? origins_[*passed_on] : id);
    if (input_of(id) != nullptr) origins_.back() = input_nodes[lowered_.program[value].input()];
    const bool is_signed_literal = node.op == Op::Map && node.function().name == "-" && node.operands.size() == 1 &&
                                   lowered_.program[value].op == ir::Op::Constant &&
                                   !is_computed_[origins_[node.operands[0]]];
    is_computed_.push_back(node.is_operation() && !is_signed_literal);
  }
}

std::size_t DependenceGraph::length(ir::SizeId size) const {
  return static_cast<std::size_t>(ir::evaluate(source_.sizes[size], sizes_));
}

Element DependenceGraph::element(NodeId value, std::size_t position) const {
  return {origins_[value], source_[value].shape.empty() ? 0 : position};
}

Element DependenceGraph::output_element(std::size_t output, std::size_t position) const {
  return element(source_.outputs()[output].node, position);
}

Element DependenceGraph::parameter_element(std::size_t flat_position) const {
  for (NodeId id = 0;; ++id) {
    const ir::Input* input = input_of(id);
    if (input != nullptr && input->varies() && flat_position < length(input->offset) + length(input->size))
      return {id, flat_position - length(input->offset)};
  }
}

std::vector<NodeId> DependenceGraph::operations_behind(std::size_t output) const {
  std::vector<bool> is_needed(source_.node_count());
  is_needed[output_element(output, 0).node] = true;
  std::vector<NodeId> behind;
  for (NodeId id = source_.node_count(); id-- > 0;) {
    if (!is_needed[id] || !is_computed_[id]) continue;
    behind.push_back(id);
    for (const NodeId operand : source_[id].operands) is_needed[origins_[operand]] = true;
  }
  std::ranges::reverse(behind);
  return behind;
}

const ir::Input* DependenceGraph::input_of(NodeId id) const {
  const ir::NodeId value = lowered_.values[id];
  return lowered_.program[value].op == ir::Op::Input ? &lowered_.program.input_of(value) : nullptr;
}

const Array* DependenceGraph::array_of(NodeId id) const {
  const ir::Input* input = input_of(id);
  return input != nullptr && !input->varies() ? data_.find(input->name) : nullptr;
}

std::size_t DependenceGraph::points_to(NodeId index, std::size_t row) const {
  return static_cast<std::size_t>(array_of(index)->values[row] - input_of(index)->from);
}

std::vector<std::size_t> DependenceGraph::rows_pointing_to(NodeId index, std::size_t position) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0, count = length(source_[index].size()); row < count; ++row)
    if (points_to(index, row) == position) rows.push_back(row);
  return rows;
}

std::vector<Element> DependenceGraph::sources(const array::Node& operation, std::size_t position) const {
  std::vector<Element> found;
  if (operation.operands.empty()) return found;
  const auto add = [&](NodeId value, std::size_t at) { found.push_back(element(value, at)); };
  const NodeId v = operation.operands.front();
  const NodeId map = operation.operands.back();  // An index or a matrix, where the operation has one.
  switch (operation.op) {
    case Op::Map:
      for (const NodeId operand : operation.operands) add(operand, position);
      break;
    case Op::Slice: add(v, length(operation.offset()) + position); break;
    case Op::Take: add(v, points_to(map, position)); break;
    case Op::ScatterAdd:
      for (const std::size_t row : rows_pointing_to(map, position)) add(v, row);
      break;
    case Op::Concat:
      for (const NodeId part : operation.operands) {
        const std::size_t count = length(source_[part].size());
        if (position < count) return {element(part, position)};
        position -= count;
      }
      break;
    case Op::MatVec:
    case Op::VecMat: {
      const std::size_t columns = length(source_[map].shape[1]);
      for (std::size_t k = 0, count = length(source_[v].size()); k < count; ++k) {
        add(v, k);
        add(map, operation.op == Op::MatVec ? position * columns + k : k * columns + position);
      }
      break;
    }
    default: {
      const std::size_t count = operation.op == Op::Cumsum ? position + 1 : length(source_[v].size());
      for (std::size_t k = 0; k < count; ++k) add(v, k);
    }
  }
  return found;
}

std::vector<std::size_t> DependenceGraph::readers(const array::Node& operation, Element source) const {
  std::vector<std::size_t> found;
  if (std::ranges::none_of(operation.operands, [&](NodeId operand) { return belongs_to(source, operand); }))
    return found;
  const std::size_t at = source.position;
  const std::size_t count = length(operation.size());
  const NodeId index = operation.operands.back();
  const bool is_scalar = source_[source.node].shape.empty();
  if (operation.op == Op::Concat) {
    std::size_t offset = 0;
    for (const NodeId part : operation.operands) {
      if (belongs_to(source, part)) found.push_back(offset + at);
      offset += length(source_[part].size());
    }
  } else if (operation.op == Op::Slice) {
    if (const std::size_t offset = length(operation.offset()); at >= offset && at < offset + count)
      found = {at - offset};
  } else if (operation.op == Op::Take) {
    found = rows_pointing_to(index, at);
  } else if (operation.op == Op::ScatterAdd && !is_scalar) {
    found = {points_to(index, at)};
  } else if (operation.op == Op::Map && !is_scalar) {
    found = {at};
  } else {
    for (std::size_t k = operation.op == Op::Cumsum ? at : 0; k < count; ++k) found.push_back(k);
  }
  return found;
}

std::string element_name(const Variable& variable, std::size_t position) {
  return variable.is_scalar ? variable.name : fmt::format("{}[{}]", variable.name, position);
}

std::string parameter_name(const Model& model, std::size_t flat_position) {
  const Variable& parameter = *std::ranges::find_if(
      model.parameters(), [&](const Variable& each) { return flat_position < each.offset + each.size; });
  return element_name(parameter, flat_position - parameter.offset);
}

}  // namespace vecfuse::api
