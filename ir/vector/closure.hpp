#pragma once

#include <span>
#include <vector>

#include "ir/vector/routine.hpp"

// A body is written into the graph of the program around it, on arguments that stand for its inputs, and then cut out.
// What does not depend on them stays outside, so that invariant work leaves every loop.
namespace vecfuse::ir {

Value declare_argument(Graph& graph, SizeId size);

/// The nodes so far that depend on some arguments.
class Region {
 public:
  Region(Graph& graph, std::span<const Value> arguments);

  bool contains(NodeId id) const { return id >= first_ && is_inside_[id - first_]; }
  bool is_argument(NodeId id) const { return contains(id) && is_argument_[id - first_]; }
  /// Those that the values depend on, in order.
  std::vector<NodeId> behind(std::span<const Value> values) const;

 private:
  Graph& graph_;
  NodeId first_;
  std::vector<bool> is_inside_;
  std::vector<bool> is_argument_;
};

struct Closure {
  Program body;     ///< Its inputs are the arguments, and then what it has captured.
  Values captured;  ///< The values from outside that it uses.
};

/// Any node may serve as an argument.
Closure close_over(Graph& graph, std::span<const Value> arguments, std::span<const Value> outputs);

/// The body with the graph's numbers for sizes and routines, as an inlining Rewriter needs it.
Program import_body(Graph& graph, const Program& body);
/// Gives its outputs.
Values inline_body(Graph& graph, const Program& body, std::span<const Value> arguments);

}  // namespace vecfuse::ir
