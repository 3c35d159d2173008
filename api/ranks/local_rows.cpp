#include <fmt/format.h>

#include <algorithm>

#include "api/ranks/ranks.hpp"
#include "ir/plan/split.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::api {
namespace {

/// Whether it is an array of which a rank has whole rows: one axis is the split size, and no other depends on it.
bool has_own_rows(const array::Graph& graph, const array::Shape& shape, const std::string& split) {
  const auto is_split = [&](ir::SizeId size) { return ir::mentions(graph.sizes[size], split); };
  return shape.size() > 1 && std::ranges::count_if(shape, is_split) == 1 &&
         graph.sizes[*std::ranges::find_if(shape, is_split)] == Size(split);
}

/// Makes outputs of the columns that an array is put together from. Each rank does that for its own rows.
void add_columns(ir::Program& program, ir::NodeId array, const std::string& split) {
  for (std::vector waiting{array}; !waiting.empty();) {
    const ir::NodeId id = waiting.back();
    waiting.pop_back();
    const ir::Node& node = program[id];
    const auto is_made_at_bind = [&](ir::NodeId index) {
      const ir::Input* input = program[index].op == ir::Op::Input ? &program.inputs[program[index].input()] : nullptr;
      return input != nullptr && input->origin && input->origin->kind == ir::Origin::Kind::Positions;
    };
    const Size& size = program.sizes[node.size];
    const bool is_longer = ir::mentions(size, split) && size != Size(split);
    if (is_longer && node.op == ir::Op::Concat) {
      waiting.insert(waiting.end(), node.operands().begin(), node.operands().end());
    } else if (is_longer && node.op == ir::Op::Gather && is_made_at_bind(node.args[1])) {
      waiting.push_back(node.args[0]);
    } else {
      program.outputs.push_back({"column", id});
    }
  }
}

/// The work of a program but for the last arranging of its arrays, and without the inputs that only hold such arrays.
ir::Program by_columns(const array::Graph& graph, ir::Program program, const std::string& split) {
  const std::vector<ir::Output> outputs = std::exchange(program.outputs, {});
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const bool is_users = k < graph.outputs().size() && graph.outputs()[k].name == outputs[k].name;
    if (is_users && has_own_rows(graph, graph[graph.outputs()[k].node].shape, split)) {
      add_columns(program, outputs[k].node, split);
    } else {
      program.outputs.push_back(outputs[k]);
    }
  }
  program = ir::without_dead_code(std::move(program));
  const ir::InputSet read = ir::inputs_read(program);
  for (std::size_t k = 0; k < program.inputs.size(); ++k) {
    ir::Input& input = program.inputs[k];
    if (read.contains(k) || input.varies()) continue;
    if (k >= graph.inputs.size()) input.extent = ir::kScalar;
    if (k >= graph.inputs.size() || has_own_rows(graph, graph.inputs[k].shape, split)) input.size = ir::kScalar;
  }
  return program;
}

}  // namespace

void require_local_rows(const array::Graph& graph, const std::string& split) {
  using array::Op;
  const auto is_split = [&](ir::SizeId size) { return ir::mentions(graph.sizes[size], split); };
  for (array::NodeId id = 0; id < graph.node_count(); ++id) {
    const array::Node& node = graph[id];
    const auto refuse = [&](std::string_view what) {
      array::fail(
          fmt::format("{}{} cannot be split across ranks by the rows of {}", graph.place(node.position), what, split));
    };
    if (node.op == Op::Iota && is_split(node.size)) refuse("arange");
    if (node.op == Op::Reshape && (is_split(node.size) || is_split(graph[node.operands[0]].size))) refuse("reshape");
    if (node.shape.size() > 1 && std::ranges::any_of(node.shape, is_split) && !has_own_rows(graph, node.shape, split))
      refuse("an array of shape " + graph.to_string(node.shape));
    if (node.op == Op::ScatterAdd && has_own_rows(graph, graph[node.operands[1]].shape, split))
      refuse("scatter_add by an index of several axes");
    if (node.op != Op::Subscript) continue;
    const bool is_of_vector = graph[node.operands[0]].shape.size() == 1 && !node.is_index();
    for (const array::Selection& each : node.selections) {
      if (each.is_whole() || (is_of_vector && each.step == 1)) continue;
      if (is_split(each.length) || is_split(each.begin) || is_split(each.count)) refuse("this subscript");
    }
  }
}

void require_splittable(const array::Graph& graph, const ir::Program& lowered, const std::string& split) {
  const ir::Program program = by_columns(graph, lowered, split);
  try {
    ir::require_splittable(program, split);
  } catch (const Error& error) {
    const bool is_flat = std::ranges::any_of(ir::inputs_read(program), [&](std::size_t k) {
      const ir::Input& input = program.inputs[k];
      const Size& size = program.sizes[input.size];
      const bool is_array =
          k >= graph.inputs.size() || (input.role == ir::Input::Role::Data && graph.inputs[k].shape.size() > 1);
      return is_array && ir::mentions(size, split) && size != Size(split);
    });
    if (!is_flat) throw;
    throw Error(error.kind(), fmt::format("{}; an array's other axes must be short enough to be unrolled, as up to 16 "
                                          "elements are",
                                          error.what()));
  }
}

}  // namespace vecfuse::api
