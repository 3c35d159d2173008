#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/bind/bind.hpp"
#include "io/text/errors.hpp"

namespace vecfuse::api {
namespace {

using array::NodeId;
using array::Op;

/// Goes by the array graph, so that the answer does not depend on what folding makes of it.
class OrderCheck {
 public:
  OrderCheck(const array::Graph& graph, const Grouping& grouping) : graph_(graph), grouping_(grouping) {}

  void run() {
    for (std::size_t k = 0; k < graph_.inputs.size(); ++k) {
      const array::Declaration& input = graph_.as_declared(k);
      for (const ir::SizeId size : input.sizes())
        if (size != grouping_.size && involves_groups(size))
          fail({}, fmt::format("the size {} in the declaration of '{}'", graph_.sizes[size].to_string(), input.name));
    }
    for (const auto& [input, constrained] : graph_.constraints) {
      using Kind = Constraint::Kind;
      const Kind kind = constrained.kind;
      if ((kind == Kind::Ordered || kind == Kind::PositiveOrdered || kind == Kind::CholeskyFactorCorr) &&
          involves_groups(constrained.declared.shape.back()))
        fail(graph_[constrained.value].position, fmt::format("the constraint of '{}'", constrained.declared.name));
      // The others treat all groups alike.
      if (kind != Kind::None)
        symmetric_.insert(
            {graph_[constrained.value].operands[1], constrained.value, graph_[constrained.log_jacobian].operands[0]});
    }
    for (NodeId id = 0; id < graph_.node_count(); ++id)
      layouts_.push_back(symmetric_.contains(id) ? kPlain : check(graph_[id]));
    for (const auto& [name, node] : graph_.outputs())
      if (layouts_[node] != kPlain) fail({}, fmt::format("the output '{}', which is made by concat,", name));
  }

 private:
  /// Equal for vectors that are joined from like parts, of which one has an element for each group. Such vectors may
  /// meet each other and be reduced, as in `logsumexp(concat(0, a))`.
  using Layout = std::size_t;
  static constexpr Layout kPlain = 0;

  bool involves_groups(ir::SizeId size) const {
    return size == grouping_.size || (size != ir::kScalar && ir::mentions(graph_.sizes[size], grouping_.name));
  }

  bool has_groups(const array::Shape& shape) const {
    return std::ranges::any_of(shape, [this](ir::SizeId size) { return involves_groups(size); });
  }

  void check_subscript(const array::Node& node) const {
    using Kind = Subscript::Kind;
    const array::Position& place = node.position;
    auto index = node.operands.begin() + 1;
    for (const array::Selection& each : node.selections) {
      const bool reads_groups = involves_groups(each.length);
      if (each.kind == Kind::Index) {
        if (!graph_[*index++].is_index() && reads_groups) fail(place, "a computed subscript");
      } else if (!each.is_whole() && (reads_groups || involves_groups(each.count) || involves_groups(each.begin))) {
        fail(place, each.kind == Kind::Element ? "taking an element by its position" : "a slice");
      }
    }
  }

  void check_positions(const array::Node& node) const {
    const array::Position& place = node.position;
    if (node.op == Op::Subscript) check_subscript(node);
    if (node.op == Op::Iota && has_groups(node.shape)) fail(place, "arange");
    if (node.op == Op::Along && node.function().name == "cumsum" && !node.axes.empty() &&
        involves_groups(node.shape[node.axes[0]]))
      fail(place, "cumsum");
    if (node.op == Op::Reshape && (has_groups(node.shape) || has_groups(graph_[node.operands[0]].shape)))
      fail(place, "reshape");
    if (node.op == Op::Batch && node.function().more_categories) {
      const array::Node& category = graph_[node.operands[0]];
      const bool has_cutpoints = node.function().more_categories != 0;
      const bool is_by_position = has_cutpoints || !category.is_index();
      if (is_by_position && (involves_groups(graph_[node.operands.back()].shape.back()) ||
                             (category.is_index() && involves_groups(category.into))))
        fail(place, std::string(node.function().name));
    }
    // A function of a triangular matrix.
    if (node.op == Op::Batch && node.function().core_rank(0) == 2 &&
        involves_groups(graph_[node.operands[0]].shape.back()))
      fail(place, std::string(node.function().name));
  }

  Layout check(const array::Node& node) {
    check_positions(node);
    const array::Position& place = node.position;
    if (node.op == Op::Concat && involves_groups(node.shape[node.axes[0]])) {
      if (node.shape[node.axes[0]] == grouping_.size) {
        if (node.operands.size() > 1) fail(place, "concat");
        return kPlain;
      }
      Parts parts;
      for (const NodeId part : node.operands)
        parts.emplace_back(graph_[part].shape.empty() ? ir::kScalar : graph_[part].shape[node.axes[0]], layouts_[part]);
      return known_.try_emplace(std::move(parts), known_.size() + 1).first->second;
    }
    // Only an axis that concat may have made has a layout.
    const auto is_joined = [this](const array::Shape& shape) {
      return std::ranges::any_of(shape,
                                 [this](ir::SizeId size) { return size != grouping_.size && involves_groups(size); });
    };
    std::optional<Layout> common;
    for (const NodeId value : node.operands) {
      if (!is_joined(graph_[value].shape)) continue;
      if (common.value_or(layouts_[value]) != layouts_[value])
        fail(place, "lining up the result of concat with other values");
      common = layouts_[value];
    }
    return is_joined(node.shape) ? common.value_or(kPlain) : kPlain;
  }

  [[noreturn]] void fail(const array::Position& position, const std::string& what) const {
    std::string place = position.line == 0 ? graph_.source : fmt::format("{}:{}", graph_.source, position.line);
    if (!place.empty()) place += ": ";
    place += graph_.place({.context = position.context});
    throw data_error("{}{} depends on the order of the labels of {}, which nothing states; {}", place, what,
                     grouping_.name, how_to_state(grouping_));
  }

  using Parts = std::vector<std::pair<ir::SizeId, Layout>>;

  const array::Graph& graph_;
  const Grouping& grouping_;
  std::set<NodeId> symmetric_;
  std::vector<Layout> layouts_;  ///< By node.
  std::map<Parts, Layout> known_;
};

}  // namespace

void require_stated_order(const array::Graph& graph, const Grouping& grouping) {
  if (!grouping.is_stated && !grouping.labels.empty()) OrderCheck(graph, grouping).run();
}

}  // namespace vecfuse::api
