#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "diagnosis/trace.hpp"

namespace vecfuse::api {

/// One element of one operation, with the numbers that a trace saw there.
struct ElementRecord {
  /// The trace is at that operation.
  ElementRecord(const DependenceGraph& graph, const Trace& trace, NodeId id, std::size_t at);

  NodeId node;
  const array::Node* operation;
  std::size_t position;
  double value;
  double derivative;
  std::vector<double> operands;  ///< If the operation works element by element.
  double least = HUGE_VAL;       ///< Of all that it reads, if it does not.
  double greatest = -HUGE_VAL;
  std::vector<std::string> arguments;  ///< Of a Batch, an ode or a host function: what it reads of each operand.
  std::string cause;                   ///< Why it failed, as a clause. Whoever knows sets it.
  bool is_whole = false;               ///< It stands for all the elements of its frame.
};

/// As in `0.25` or `NaN`.
std::string describe_number(double x);

/// `y[3] = 0.5 (rows.csv, row 5)`, for an element of an input that comes from the data.
std::string describe_datum(const DependenceGraph& graph, Element element);

struct Datum : Element {
  bool stands_for_row;  ///< It is the first of a row that was read whole.
};

/// The elements of the data that lie behind one position of an operation, the nearest first. Of a row it is one that
/// is not finite, or else the first.
std::vector<Datum> data_behind(const DependenceGraph& graph, const ElementRecord& record);
/// As against a scalar or a whole vector.
bool is_in_rows(const DependenceGraph& graph, Datum datum);
/// From 1.
std::size_t row_of(const DependenceGraph& graph, Element datum);

/// Lines with the operation's place, its operands followed by `predicate`, the source, and the rows of the data.
std::string describe(const DependenceGraph& graph, const ElementRecord& record, const std::string& predicate);

}  // namespace vecfuse::api
