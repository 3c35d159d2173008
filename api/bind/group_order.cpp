#include <fmt/format.h>

#include <algorithm>
#include <map>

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
    for (const ir::Input& input : graph_.inputs) {
      for (const ir::SizeId size : {input.size, input.extent})
        if (size != grouping_.size && involves_groups(size))
          fail(0, fmt::format("the size {} in the declaration of '{}'", graph_.sizes[size].to_string(), input.name));
    }
    for (NodeId id = 0; id < graph_.node_count(); ++id) layouts_.push_back(check(graph_[id]));
    for (const auto& [name, node] : graph_.outputs())
      if (layouts_[node] != kPlain) fail(0, fmt::format("the output '{}', which is made by concat,", name));
  }

 private:
  /// Equal for vectors that are joined from like parts, of which one has an element for each group. Such vectors may
  /// meet each other and be reduced, as in `logsumexp(concat(0, a))`.
  using Layout = std::size_t;
  static constexpr Layout kPlain = 0;

  bool involves_groups(ir::SizeId size) const {
    if (size == grouping_.size) return true;
    const auto& terms = graph_.sizes[size].terms();
    return std::ranges::find(terms, grouping_.name, &Size::Term::first) != terms.end();
  }

  Layout check(const array::Node& node) {
    const ir::SizeId size = node.size();
    const int line = node.position.line;
    const bool reads_groups = std::ranges::any_of(node.operands, [&](NodeId value) {
      return involves_groups(graph_[value].size()) || layouts_[value] != kPlain;
    });
    if (node.op == Op::Slice && (reads_groups || involves_groups(size) || involves_groups(node.offset())))
      fail(line, size == ir::kScalar ? "taking an element by its position" : "a slice");
    if (node.op == Op::Cumsum && reads_groups) fail(line, "cumsum");
    if (node.op == Op::Concat) {
      if (size == grouping_.size) {
        if (node.operands.size() > 1) fail(line, "concat");
        return kPlain;
      }
      if (!reads_groups) return kPlain;
      Parts parts;
      for (const NodeId part : node.operands) parts.emplace_back(graph_[part].size(), layouts_[part]);
      return known_.try_emplace(std::move(parts), known_.size() + 1).first->second;
    }
    std::optional<Layout> common;
    for (const NodeId value : node.operands) {
      if (graph_[value].shape.empty()) continue;
      if (common.value_or(layouts_[value]) != layouts_[value])
        fail(line, "lining up the result of concat with other values");
      common = layouts_[value];
    }
    return size == ir::kScalar ? kPlain : common.value_or(kPlain);
  }

  [[noreturn]] void fail(int line, const std::string& what) const {
    std::string place = line == 0 ? graph_.source : fmt::format("{}:{}", graph_.source, line);
    if (!place.empty()) place += ": ";
    throw data_error("{}{} depends on the order of the labels of {}, which nothing states; {}", place, what,
                     grouping_.name, how_to_state(grouping_));
  }

  using Parts = std::vector<std::pair<ir::SizeId, Layout>>;

  const array::Graph& graph_;
  const Grouping& grouping_;
  std::vector<Layout> layouts_;  ///< By node.
  std::map<Parts, Layout> known_;
};

}  // namespace

void require_stated_order(const array::Graph& graph, const Grouping& grouping) {
  if (!grouping.is_stated && !grouping.labels.empty()) OrderCheck(graph, grouping).run();
}

}  // namespace vecfuse::api
