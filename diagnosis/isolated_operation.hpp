#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnosis/trace.hpp"

namespace vecfuse::api {

/// A Batch, an ode or a host function as a program of its own, for one core or frame at a time. Whatever that logs is
/// therefore this operation's own failure, which the log of a whole call cannot tell.
class IsolatedOperation {
 public:
  IsolatedOperation(const DependenceGraph& graph, NodeId id);

  /// How many elements it gives at once.
  std::size_t result_count() const { return result_count_; }
  /// Takes the operands of one position from a trace that is at the operation.
  void load(const Trace& trace, std::size_t position);
  /// The operands' elements that are its parameters.
  const std::vector<Element>& parameters() const { return parameters_; }

  /// What it logs in a mode, as a clause; or nothing. Jvp goes along the trace's derivatives.
  std::string failure(Mode mode) const;
  /// Fills in the parameters' adjoints from the result's, and gives what that logs.
  std::string pull_back(std::span<const double> cotangent, std::span<double> adjoints) const;

 private:
  const DependenceGraph& graph_;
  const array::Node& operation_;
  std::size_t result_count_ = 1;
  Compiled compiled_;
  Data data_;
  std::vector<Element> parameters_;
  std::vector<double> x_;
  std::vector<double> tangents_;
};

}  // namespace vecfuse::api
