#pragma once

#include <span>
#include <vector>

#include "ir/vector/closure.hpp"

namespace vecfuse::ir {

/// A scan while its body is being written.
class ScanBuilder {
 public:
  struct State {
    Value argument;
    Value initial;
    Value next{};
    bool is_wanted = true;  ///< Its last value is.
  };
  struct Row {
    Value argument;
    Value sequence;
  };
  struct Results {
    Values lasts;      ///< By state. One that is not wanted may be missing.
    Values histories;  ///< The values that were asked for, of each step.
  };

  ScanBuilder(Graph& graph, Size steps, bool backwards = false)
      : graph_(&graph), steps_(std::move(steps)), backwards_(backwards) {}
  /// With the steps of a routine.
  ScanBuilder(Graph& graph, const Routine& routine, bool turns_round = false);

  // These give the argument that stands for the operand in the body.
  Value state(Value initial);
  /// The sequence has a row of this size for each step. It may be an index.
  Value row(Value sequence, SizeId size);
  /// As the routine takes its operand `k`.
  Value like_operand(const Routine& routine, std::size_t k, Value operand);

  const Size& steps() const { return steps_; }
  /// The size of the history of a value.
  SizeId size_of_all(SizeId size) const;
  Region region() const;

  /// Makes the call, without the states and rows that nothing needs.
  Results finish(std::span<const Value> of_each_step) const;
  /// The same, but scalar work that reads no state is a vector loop before the scan, and costly work that no state
  /// reads is one after it.
  Results finish_split(std::span<const Value> of_each_step) const;

  std::vector<State> states;
  std::vector<Row> rows;

 private:
  friend class ScanSplitter;

  Graph* graph_;
  Size steps_;
  bool backwards_;
};

}  // namespace vecfuse::ir
