#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/vector/host_function.hpp"
#include "lang/to_text.hpp"

namespace vecfuse::lang {
namespace {

using array::Op;

std::string spell_range(const array::Graph& graph, const array::Selection& range, bool is_alone) {
  if (!is_alone && range.is_whole()) return ":";
  // Going backwards, -1 stands for the place before the first, which text cannot name.
  const auto bound = [&](ir::SizeId size) { return graph.sizes[size] == -1 ? "" : graph.sizes[size].to_string(); };
  return fmt::format("{}:{}{}", bound(range.begin), bound(range.end),
                     range.step == 1 ? "" : fmt::format(":{}", range.step));
}

std::string spell_subscript(const array::Graph& graph, const array::Node& node, std::span<const std::string> operands) {
  const std::vector<array::Selection>& selections = node.selections;
  std::vector<std::string> items;
  auto index = operands.begin() + 1;
  for (const array::Selection& each : selections) {
    switch (each.kind) {
      case Subscript::Kind::Element: items.push_back(graph.sizes[each.begin].to_string()); break;
      case Subscript::Kind::Range: items.push_back(spell_range(graph, each, selections.size() == 1)); break;
      case Subscript::Kind::Index: items.push_back(*index++); break;
      default: items.emplace_back("None");
    }
  }
  // An ellipsis of no axes still parts two indices.
  const auto picks = [](const array::Selection& each) {
    return each.kind == Subscript::Kind::Index || each.kind == Subscript::Kind::Element;
  };
  const auto first = std::ranges::find_if(selections, picks) - selections.begin();
  if (!node.axes.empty() && std::cmp_not_equal(node.axes[0], first)) items.insert(items.begin() + first + 1, "...");
  return fmt::format("{}[{}]", operands[0], items.empty() ? "..." : fmt::format("{}", fmt::join(items, ", ")));
}

/// What follows the operands of a call.
std::string spell_axes(const array::Graph& graph, const array::Node& node) {
  const std::size_t rank = graph[node.operands[0]].shape.size();
  const bool is_default = node.op == Op::Reduce ? node.shape.empty() : rank <= 1;
  if (node.op == Op::Map || node.op == Op::Batch || is_default) return "";
  return fmt::format(
      ", axis={}{}",
      node.axes.size() == 1 ? std::to_string(node.axes[0]) : fmt::format("({})", fmt::join(node.axes, ", ")),
      node.op == Op::Reduce && node.shape.size() == rank ? ", keepdims=true" : "");
}

}  // namespace

std::string spell(const array::Graph& graph, const array::Node& node, std::span<const std::string> operands) {
  const auto call = [&](std::string_view name, const std::string& rest = "") {
    return fmt::format("{}({}{})", name, fmt::join(operands, ", "), rest);
  };
  switch (node.op) {
    case Op::Count: return graph.sizes[node.counted()].to_string();
    case Op::Iota: return fmt::format("arange({})", graph.sizes[node.size].to_string());
    case Op::Subscript: return spell_subscript(graph, node, operands);
    case Op::Scan: return call("scan");
    case Op::Ode: return call("ode");
    case Op::Host: return call(node.host_function()->name);
    case Op::ScatterAdd: return call("scatter_add");
    case Op::Matmul: return fmt::format("{} @ {}", operands[0], operands[1]);
    case Op::Transpose:
      return call("transpose", node.axes.empty() ? "" : fmt::format(", {}", fmt::join(node.axes, ", ")));
    case Op::Reshape:
      return node.shape.empty() ? call("reshape", ", 1") + "[0]" : call("reshape", ", " + graph.to_string(node.shape));
    case Op::Broadcast:
      return node.shape.empty() ? operands[0] : call("broadcast_to", ", " + graph.to_string(node.shape));
    case Op::Concat: return call("concat", spell_axes(graph, node));
    default: break;
  }
  const array::Function& function = node.function();
  if (!function.is_operator) return call(function.name, spell_axes(graph, node));
  return operands.size() == 1 ? fmt::format("{}{}", function.name, operands[0])
                              : fmt::format("{} {} {}", operands[0], function.name, operands[1]);
}

}  // namespace vecfuse::lang
