#include <fmt/format.h>

#include <algorithm>

#include "api/ranks/ranks.hpp"

namespace vecfuse::api {

void require_local_rows(const array::Graph& graph, const std::string& split) {
  using array::Op;
  using Kind = Subscript::Kind;
  const auto is_split = [&](ir::SizeId size) { return ir::mentions(graph.sizes[size], split); };
  for (array::NodeId id = 0; id < graph.node_count(); ++id) {
    const array::Node& node = graph[id];
    const auto refuse = [&](std::string_view what) {
      array::fail(
          fmt::format("{}{} cannot be split across ranks by the rows of {}", graph.place(node.position), what, split));
    };
    if (node.op == Op::Iota && is_split(node.size)) refuse("arange");
    if (node.op == Op::Reshape && (is_split(node.size) || is_split(graph[node.operands[0]].size))) refuse("reshape");
    if (node.op != Op::Subscript) continue;
    const array::Shape& shape = graph[node.operands[0]].shape;
    auto length = shape.begin();
    for (const array::Selection& each : node.selections) {
      if (each.kind == Kind::NewAxis) continue;
      const bool is_whole = each.kind == Kind::Range && each.count == *length && each.step == 1;
      const bool is_of_vector = shape.size() == 1 && each.step == 1 && !node.is_index();
      if (!is_whole && !is_of_vector && (is_split(*length) || is_split(each.begin) || is_split(each.count)))
        refuse("this subscript");
      ++length;
    }
  }
}

}  // namespace vecfuse::api
