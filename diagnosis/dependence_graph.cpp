#include "diagnosis/dependence_graph.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/lower/program_access.hpp"

namespace vecfuse::api {
namespace {

using ir::Op;
using Access = ir::ProgramAccess;

}  // namespace

DependenceGraph::DependenceGraph(const Evaluation& evaluation)
    : evaluation_(evaluation),
      calls_(Access::written(evaluation.program).transcript.calls),
      program_{Access::body(evaluation.program), Access::written(evaluation.program).program.nodes,
               Access::written(evaluation.program).program.outputs},
      data_(program_, evaluation.data),
      sizes_(resolve_sizes(program_, data_)),
      producers_(calls_.size() + 1) {
  for (std::size_t k = 0; k < calls_.size(); ++k) {
    const Call& call = calls_[k];
    const auto is_literal = [&](Use use) { return program_[use.node].op == Op::Constant && !producers_[use.giver]; };
    const bool is_signed_literal = call.reads_like == Op::Neg && is_literal(call.arguments[0]);
    if (is_signed_literal || program_[call.result].op == Op::Input) continue;
    const auto passed_on = std::ranges::find(call.arguments, call.result, &Use::node);
    producers_[k + 1] = passed_on == call.arguments.end() ? k : producers_[passed_on->giver];
  }
}

std::size_t DependenceGraph::length(ir::SizeId size) const {
  return static_cast<std::size_t>(ir::evaluate(program_.sizes[size], sizes_));
}

Element DependenceGraph::element(Use value, std::size_t position) const {
  return {value.node, program_[value.node].is_scalar() ? 0 : position, producers_[value.giver]};
}

Element DependenceGraph::output_element(std::size_t output, std::size_t position) const {
  return element(Access::written(evaluation_.program).transcript.outputs[output], position);
}

Element DependenceGraph::parameter_element(std::size_t flat_position) const {
  for (ir::NodeId node = 0;; ++node) {
    if (program_[node].op != Op::Input || !program_[node].varies) continue;
    const ir::Input& input = program_.input_of(node);
    if (flat_position < length(input.offset) + length(input.size)) return {node, flat_position - length(input.offset)};
  }
}

std::vector<std::size_t> DependenceGraph::calls_behind(std::size_t output) const {
  std::vector<bool> is_needed(calls_.size());
  if (const auto last = output_element(output, 0).producer) is_needed[*last] = true;
  std::vector<std::size_t> behind;
  for (std::size_t k = calls_.size(); k-- > 0;) {
    if (!is_needed[k]) continue;
    behind.push_back(k);
    for (const Use argument : calls_[k].arguments)
      if (const auto producer = producers_[argument.giver]) is_needed[*producer] = true;
  }
  std::ranges::reverse(behind);
  return behind;
}

const Array* DependenceGraph::array_of(ir::NodeId node) const {
  return program_[node].op == Op::Input && !program_[node].varies ? data_.find(program_.input_of(node).name) : nullptr;
}

const Grouping* DependenceGraph::grouping(ir::SizeId size) const {
  const auto found = std::ranges::find(data_.groupings(), size, &Grouping::size);
  return found == data_.groupings().end() ? nullptr : &*found;
}

std::size_t DependenceGraph::points_to(ir::NodeId index, std::size_t row) const {
  return static_cast<std::size_t>(array_of(index)->values[row] - program_.input_of(index).from);
}

std::vector<std::size_t> DependenceGraph::rows_pointing_to(ir::NodeId index, std::size_t position) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0, count = length(program_[index].size); row < count; ++row)
    if (points_to(index, row) == position) rows.push_back(row);
  return rows;
}

std::vector<Element> DependenceGraph::sources(const Call& call, std::size_t position) const {
  std::vector<Element> found;
  const auto add = [&](Use value, std::size_t at) { found.push_back(element(value, at)); };
  if (is_elementwise(call)) {
    for (const Use argument : call.arguments) add(argument, position);
    return found;
  }
  const Use v = call.arguments.front();
  const Use map = call.arguments.back();  // An index or a matrix, where the call has one.
  switch (call.reads_like) {
    case Op::Slice: add(v, length(call.offset) + position); break;
    case Op::Gather: add(v, points_to(map.node, position)); break;
    case Op::ScatterAdd:
      for (const std::size_t row : rows_pointing_to(map.node, position)) add(v, row);
      break;
    case Op::Concat:
      for (const Use part : call.arguments) {
        const std::size_t count = length(program_[part.node].size);
        if (position < count) return {element(part, position)};
        position -= count;
      }
      break;
    case Op::MatVec:
    case Op::VecMat: {
      const std::size_t columns = length(program_.input_of(map.node).extent);
      for (std::size_t k = 0, count = length(program_[v.node].size); k < count; ++k) {
        add(v, k);
        add(map, call.reads_like == Op::MatVec ? position * columns + k : k * columns + position);
      }
      break;
    }
    default: {
      const std::size_t count = call.reads_like == Op::Cumsum ? position + 1 : length(program_[v.node].size);
      for (std::size_t k = 0; k < count; ++k) add(v, k);
    }
  }
  return found;
}

bool DependenceGraph::belongs_to(Element element, Use value) const {
  return element.node == value.node && element.producer == producers_[value.giver];
}

std::vector<std::size_t> DependenceGraph::readers(const Call& call, Element source) const {
  std::vector<std::size_t> found;
  if (std::ranges::none_of(call.arguments, [&](Use argument) { return belongs_to(source, argument); })) return found;
  const std::size_t at = source.position;
  const std::size_t count = length(program_[call.result].size);
  const ir::NodeId index = call.arguments.back().node;
  const bool is_scalar = program_[source.node].is_scalar();
  if (call.reads_like == Op::Concat) {
    std::size_t offset = 0;
    for (const Use part : call.arguments) {
      if (belongs_to(source, part)) found.push_back(offset + at);
      offset += length(program_[part.node].size);
    }
  } else if (call.reads_like == Op::Slice) {
    if (const std::size_t offset = length(call.offset); at >= offset && at < offset + count) found = {at - offset};
  } else if (call.reads_like == Op::Gather) {
    found = rows_pointing_to(index, at);
  } else if (call.reads_like == Op::ScatterAdd && !is_scalar) {
    found = {points_to(index, at)};
  } else if (is_elementwise(call) && !is_scalar) {
    found = {at};
  } else {
    for (std::size_t k = call.reads_like == Op::Cumsum ? at : 0; k < count; ++k) found.push_back(k);
  }
  return found;
}

bool is_elementwise(const Call& call) { return ir::is_elementwise(call.reads_like); }

std::string element_name(const Variable& variable, std::size_t position) {
  return variable.is_scalar ? variable.name : fmt::format("{}[{}]", variable.name, position);
}

std::string parameter_name(const Model& model, std::size_t flat_position) {
  const Variable& parameter = *std::ranges::find_if(
      model.parameters(), [&](const Variable& each) { return flat_position < each.offset + each.size; });
  return element_name(parameter, flat_position - parameter.offset);
}

}  // namespace vecfuse::api
