#pragma once

#include <span>
#include <vector>

#include "ir/vector/closure.hpp"

namespace vecfuse::ir {

/// The scalars and vectors that a vector is made of.
Values split_parts(Value whole, std::span<const Length> parts);
/// Their concatenation, which is a vector even for one scalar.
Value join_parts(Graph& graph, std::span<const Value> parts);

/// A differential equation while its body is being written. Its state is a list of scalars and vectors.
class OdeBuilder {
 public:
  OdeBuilder(Graph& graph, std::span<const Value> initial);

  // What stands for these in the body.
  Value time() const { return time_; }
  Value state() const { return state_; }
  const Values& parts() const { return parts_; }

  /// Makes the call, and gives each part at each of the times.
  Values finish(std::span<const Value> rates, Value first_time, Value times, const OdeOptions& options) const;

 private:
  Graph& graph_;
  Value initial_;
  Value time_;
  Value state_;
  std::vector<Length> lengths_;
  Values parts_;
};

}  // namespace vecfuse::ir
