#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "diagnosis/trace.hpp"

namespace vecfuse::api {

/// One element of one call, with the numbers that a trace saw there.
struct ElementRecord {
  /// The trace is at that call.
  ElementRecord(const DependenceGraph& graph, const Trace& trace, std::size_t call_number, std::size_t at);

  const Call* call;
  std::size_t position;
  double value;
  double derivative;
  std::vector<double> operands;  ///< If the call works element by element.
  double least = 0;              ///< Of all that it reads, if it does not.
  double greatest = 0;
};

/// As in `0.25` or `NaN`.
std::string describe_number(double x);

/// `y[3] = 0.5 (rows.csv, row 5)`, for an element of an input that comes from the data.
std::string describe_datum(const DependenceGraph& graph, Element element);

/// The elements of the data that lie behind one position of a call, the nearest first. Of a matrix it is one that is
/// not finite, or else the first of its row.
std::vector<Element> data_behind(const DependenceGraph& graph, const Call& call, std::size_t position);
/// From 1.
std::size_t row_of(const DependenceGraph& graph, Element datum);

/// Lines with the call's place, its operands followed by `predicate`, the source, and the rows of the data.
std::string describe(const DependenceGraph& graph, const ElementRecord& record, const std::string& predicate);

}  // namespace vecfuse::api
