#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/array/graph.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

/// Sees each array node's value as it is made, flat, and gives the value that later nodes get for it: the same, or
/// that plus a new parameter. For a node in a scan it sees zeros, one for each element of each step, and what it gives
/// is added to the node. It does not see the nodes in an ode.
using LoweringHook = std::function<Value(Graph& graph, array::NodeId id, Value value)>;

/// What decides the vector program, besides the array graph.
struct LoweringOptions {
  SizeValues sizes{};  ///< Those that are missing are taken to be large.
  std::string split{};
  bool unrolls = true;
  bool jacobian = true;
  bool multiplies_by_kernel = true;  ///< Or else a product of matrices is vector ops, which every back end runs.
};

struct Lowered {
  /// Its size ids and inputs are the array graph's, and then more. So are its outputs: with constraints, the values of
  /// all parameters follow as one vector, and then the bounds of each as another.
  Program program;
  /// By array node, flat, and in a scan for all its steps. Only with a hook, and the program keeps its dead code then.
  std::vector<NodeId> values{};
  std::vector<Size> assumptions{};  ///< It is right for the sizes that make none of these negative.
  bool is_unrolled = false;
  bool has_routines = false;
  bool is_derived = false;  ///< A tool has changed it for one data set, so its outputs are not the array graph's.

  /// Whether lowering again would give the same, if this was made with the default switches.
  bool serves(const array::Graph& source, const LoweringOptions& options) const;
};

/// Throws Error past a limit, and sets `failed_at` to the place.
Lowered lower(const array::Graph& source, const LoweringOptions& options = {}, const LoweringHook& hook = {},
              array::Position* failed_at = nullptr);

}  // namespace vecfuse::ir
