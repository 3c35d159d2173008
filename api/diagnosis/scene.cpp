#include "api/diagnosis/scene.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/program_access.hpp"

namespace vecfuse::api {
namespace {

using ir::Op;
using Access = ir::ProgramAccess;

}  // namespace

Scene::Scene(const Evaluation& evaluation)
    : evaluation_(evaluation),
      calls_(Access::written(evaluation.program).transcript.calls),
      program_{Access::body(evaluation.program), Access::written(evaluation.program).program.nodes,
               Access::written(evaluation.program).program.outputs},
      data_(program_, evaluation.data),
      sizes_(resolve_sizes(program_, evaluation.data)),
      producers_(program_.nodes.size(), calls_.size()) {
  for (std::size_t k = 0; k < calls_.size(); ++k) {
    const Call& call = calls_[k];
    const auto is_literal = [&](ir::NodeId id) { return program_[id].op == Op::Constant && !producer(id, k); };
    const bool passes_on = program_[call.result].op == Op::Input || std::ranges::count(call.arguments, call.result) > 0;
    const bool is_signed_literal = call.reads_like == Op::Neg && is_literal(call.arguments[0]);
    if (!passes_on && !is_signed_literal) producers_[call.result] = std::min(producers_[call.result], k);
  }
}

std::size_t Scene::length(ir::SizeId size) const {
  return static_cast<std::size_t>(evaluate(program_.sizes[size], sizes_));
}

std::optional<std::size_t> Scene::producer(ir::NodeId node, std::size_t before) const {
  return producers_[node] < before ? std::optional(producers_[node]) : std::nullopt;
}

const Array* Scene::array_of(ir::NodeId node) const {
  return program_[node].op == Op::Input && !program_[node].varies ? data_.find(program_.input_of(node).name) : nullptr;
}

const Grouping* Scene::grouping(ir::SizeId size) const {
  const auto found = std::ranges::find(data_.groupings(), size, &Grouping::size);
  return found == data_.groupings().end() ? nullptr : &*found;
}

std::vector<Element> Scene::sources(const Call& call, std::size_t position) const {
  std::vector<Element> found;
  const auto add = [&](ir::NodeId node, std::size_t at) {
    found.push_back({node, program_[node].is_scalar() ? 0 : at});
  };
  if (is_elementwise(call)) {
    for (const ir::NodeId argument : call.arguments) add(argument, position);
    return found;
  }
  const ir::NodeId v = call.arguments.front();
  const ir::NodeId map = call.arguments.back();  // An index or a matrix, where the call has one.
  const auto points_to = [&](std::size_t row) {
    return static_cast<std::size_t>(array_of(map)->values[row] - program_.input_of(map).from);
  };
  switch (call.reads_like) {
    case Op::Slice: add(v, length(call.offset) + position); break;
    case Op::Gather: add(v, points_to(position)); break;
    case Op::ScatterAdd:
      for (std::size_t row = 0; row < array_of(map)->values.size(); ++row)
        if (points_to(row) == position) add(v, row);
      break;
    case Op::Concat:
      for (const ir::NodeId part : call.arguments) {
        const std::size_t count = length(program_[part].size);
        if (position < count) return {{part, position}};
        position -= count;
      }
      break;
    case Op::MatVec:
    case Op::VecMat: {
      const std::size_t columns = length(program_.input_of(map).extent);
      for (std::size_t k = 0, count = length(program_[v].size); k < count; ++k) {
        add(v, k);
        add(map, call.reads_like == Op::MatVec ? position * columns + k : k * columns + position);
      }
      break;
    }
    default: {
      const std::size_t count = call.reads_like == Op::Cumsum ? position + 1 : length(program_[v].size);
      for (std::size_t k = 0; k < count; ++k) add(v, k);
    }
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
