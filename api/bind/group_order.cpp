#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/bind/bind.hpp"
#include "io/text/errors.hpp"
#include "ir/array/matrix_uses.hpp"
#include "ir/vector/host_function.hpp"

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
      const array::Shape& shape = constrained.declared.shape;
      const bool is_order = kind == Kind::Ordered || kind == Kind::PositiveOrdered;
      const bool is_matrix = kind == Kind::CholeskyFactorCorr || kind == Kind::CorrMatrix || kind == Kind::CovMatrix ||
                             kind == Kind::CholeskyFactorCov;
      if (((is_order || is_matrix) && involves_groups(shape.back())) || (is_matrix && involves_groups(shape.end()[-2])))
        fail(graph_[constrained.value].position, fmt::format("the constraint of '{}'", constrained.declared.name));
      // The others treat all groups alike.
      if (kind != Kind::None)
        symmetric_.insert(
            {graph_[constrained.value].operands[1], constrained.value, graph_[constrained.log_jacobian].operands[0]});
    }
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      layouts_.push_back(symmetric_.contains(id) ? kPlain : check(graph_[id]));
      is_sorted_.push_back(check_sorted(graph_[id]));
    }
    for (const auto& [name, node] : graph_.outputs()) {
      if (layouts_[node] != kPlain) fail({}, fmt::format("the output '{}', which is made by concat,", name));
      if (is_sorted_[node]) fail({}, fmt::format("the output '{}', which is made of eigenvalues,", name));
    }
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
    if (node.op == Op::Batch) check_matrices(node);
    // Without a state, each step of a scan stands alone.
    if (node.op == Op::Scan && graph_.body(node.body_result().body).states > 0 && involves_groups(node.shape[0]))
      fail(place, "scan");
    if (node.op == Op::Ode && involves_groups(node.shape[0])) fail(place, "ode, whose times must be in order,");
    const auto holds_groups = [this](NodeId id) { return has_groups(graph_[id].shape); };
    if (node.op == Op::Host && (has_groups(node.shape) || std::ranges::any_of(node.operands, holds_groups)))
      fail(place, fmt::format("host function '{}'", node.host_function()->name), "may depend");
  }

  /// A symmetric matrix is as symmetric in any order, but a triangle is not a triangle.
  void check_matrices(const array::Node& node) const {
    using array::MatrixUse;
    const std::string name(node.function().name);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const MatrixUse use = array::matrix_use(node, k);
      if (use == MatrixUse::None || !involves_groups(graph_[node.operands[k]].shape.back())) continue;
      if (use == MatrixUse::Lower || use == MatrixUse::Upper || use == MatrixUse::Factor || name == "cholesky" ||
          name == "eigenvectors_sym")
        fail(node.position, name);
    }
  }

  /// Whether the node has an element for each eigenvalue, and not for each group. Such arrays may meet each other and
  /// be reduced, as in `sum(log(eigenvalues_sym(A)))`.
  bool check_sorted(const array::Node& node) const {
    if (node.op == Op::Batch && node.function().name == "eigenvalues_sym") return involves_groups(node.shape.back());
    if (std::ranges::none_of(node.operands, [this](NodeId id) { return is_sorted_[id]; })) return false;
    const auto is_by_group = [this](NodeId id) { return !is_sorted_[id] && has_groups(graph_[id].shape); };
    const bool takes_groups =
        node.op == Op::Subscript && std::ranges::any_of(node.selections, [this](const auto& each) {
          return each.kind == Subscript::Kind::Index && involves_groups(each.length);
        });
    if (takes_groups || std::ranges::any_of(node.operands, is_by_group))
      fail(node.position, "lining up eigenvalues with groups");
    return has_groups(node.shape);
  }

  /// What must have one layout for the node to have it. A scan or an ode only hands its operands to its body.
  std::vector<NodeId> lined_up(const array::Node& node) const {
    if (node.op != Op::Scan && node.op != Op::Ode) return node.operands;
    const auto [number, result] = node.body_result();
    const array::Body& body = graph_.body(number);
    if (node.op == Op::Ode) return {body.results[0], body.arguments[1]};
    std::vector<NodeId> nodes{body.results[result]};
    if (result < body.states) nodes.push_back(body.arguments[result]);
    for (std::size_t k = body.states; k < body.arguments.size() && involves_groups(node.shape[0]); ++k)
      nodes.push_back(node.operands[k]);
    return nodes;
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
    for (const NodeId value : lined_up(node)) {
      if (!is_joined(graph_[value].shape)) continue;
      if (common.value_or(layouts_[value]) != layouts_[value])
        fail(place, "lining up the result of concat with other values");
      common = layouts_[value];
    }
    return is_joined(node.shape) ? common.value_or(kPlain) : kPlain;
  }

  [[noreturn]] void fail(const array::Position& position, const std::string& what,
                         std::string_view verb = "depends") const {
    std::string place = position.line == 0 ? graph_.source : fmt::format("{}:{}", graph_.source, position.line);
    if (!place.empty()) place += ": ";
    place += graph_.place({.context = position.context});
    throw data_error("{}{} {} on the order of the labels of {}, which nothing states; {}", place, what, verb,
                     grouping_.name, how_to_state(grouping_));
  }

  using Parts = std::vector<std::pair<ir::SizeId, Layout>>;

  const array::Graph& graph_;
  const Grouping& grouping_;
  std::set<NodeId> symmetric_;
  std::vector<Layout> layouts_;  ///< By node.
  std::vector<bool> is_sorted_;  ///< By node. See check_sorted.
  std::map<Parts, Layout> known_;
};

}  // namespace

void require_stated_order(const array::Graph& graph, const Grouping& grouping) {
  if (!grouping.is_stated && !grouping.labels.empty()) OrderCheck(graph, grouping).run();
}

}  // namespace vecfuse::api
