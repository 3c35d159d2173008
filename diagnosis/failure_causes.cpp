#include "diagnosis/failure_causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "diagnosis/isolated_operation.hpp"
#include "diagnosis/numeric/pivots.hpp"
#include "ir/array/matrix_uses.hpp"

namespace vecfuse::api {
namespace {

using array::MatrixUse;
using array::Op;

/// A predicate, or nothing.
std::string matrix_fault(MatrixUse use, const std::vector<double>& matrix, std::size_t rows) {
  if (use == MatrixUse::Invertible) return numeric::is_singular(matrix, rows) ? "is singular" : "";
  if (use == MatrixUse::Positive) {
    const std::size_t row = numeric::positive_rows(matrix, rows);
    return row < rows ? fmt::format("is not positive definite, from row {} on", row) : "";
  }
  for (std::size_t k = 0; k < rows; ++k) {
    const double entry = matrix[k * (rows + 1)];
    if (use == MatrixUse::Factor && entry <= 0)
      return fmt::format("is no Cholesky factor: its diagonal has {} in row {}", describe_number(entry), k);
    if ((use == MatrixUse::Lower || use == MatrixUse::Upper) && entry == 0)
      return fmt::format("is singular: its diagonal has 0 in row {}", k);
  }
  return "";
}

std::string_view operand_name(const array::Function& function, std::size_t operand) {
  std::string_view rest = function.parameters;
  for (; operand > 0; --operand) rest.remove_prefix(rest.find(", ") + 2);
  return rest.substr(0, rest.find(','));
}

/// Small matrices are factorised by elementwise code, which logs nothing, so this goes by their numbers.
std::string find_bad_matrix(const DependenceGraph& graph, const Trace& trace, Element element,
                            const std::vector<std::size_t>& matrices) {
  const array::Node& operation = graph[element.node];
  const std::vector<Element> sources = graph.sources(operation, element.position);
  const std::vector<std::span<const Element>> parts = graph.by_operand(operation, sources);
  const auto fault_of = [&](std::size_t k, MatrixUse use) {
    std::vector<double> matrix(parts[k].size());
    std::ranges::transform(parts[k], matrix.begin(), [&](Element each) { return trace.value(each); });
    return matrix_fault(use, matrix, graph.length(graph[operation.operands[k]].shape.back()));
  };
  if (operation.function().name == "kronecker_normal_lpdf") {
    const auto is_doubtful = [&](std::size_t k) { return !fault_of(k, MatrixUse::Positive).empty(); };
    const bool has_cause = trace.value(sources.back()) < 0 || std::ranges::any_of(matrices, is_doubtful);
    return has_cause && !std::isfinite(trace.value(element))
               ? "the covariance that A, B and the noise make is not positive definite"
               : "";
  }
  for (const std::size_t k : matrices) {
    const std::string fault = fault_of(k, array::matrix_use(operation, k));
    if (fault.empty()) continue;
    if (matrices.size() == 1) return "the matrix " + fault;
    return fmt::format("the matrix {} {}", operand_name(operation.function(), k), fault);
  }
  return "";
}

/// Whether the objective is not finite once the elements of a node's frame are NaN.
bool reaches_objective(PerturbedModel& perturbed, std::size_t start, std::size_t count) {
  const std::span frame = std::span(perturbed.x).subspan(perturbed.additions[0].offset + start, count);
  std::ranges::fill(frame, std::numeric_limits<double>::quiet_NaN());
  const double objective = Workspace(perturbed.model).value(perturbed.x);
  std::ranges::fill(frame, -0.0);
  return !std::isfinite(objective);
}

}  // namespace

std::string in_larger_system(const std::string& failure) {
  return failure.empty() ? "" : "its derivatives are solved for beside the state, and in that larger system " + failure;
}

std::string find_cause(const DependenceGraph& graph, const Trace& trace, Element element, bool in_derivative) {
  const array::Node& operation = graph[element.node];
  std::vector<std::size_t> matrices;
  for (std::size_t k = 0; k < operation.operands.size(); ++k)
    if (array::matrix_use(operation, k) != MatrixUse::None) matrices.push_back(k);
  if (matrices.empty() && operation.op != Op::Ode) return "";
  if (!matrices.empty()) {
    if (std::string cause = find_bad_matrix(graph, trace, element, matrices); !cause.empty()) return cause;
  }

  IsolatedOperation alone(graph, element.node);
  alone.load(trace, element.position);
  std::string cause = alone.failure(Mode::Value);
  if (!cause.empty() || !in_derivative) return cause;
  cause = alone.failure(trace.direction().value().twice ? Mode::Hvp : Mode::Jvp);
  return operation.op == Op::Ode ? in_larger_system(cause) : cause;
}

std::optional<ElementRecord> find_failed_sensitivities(const DependenceGraph& graph, Trace& trace, Mode mode) {
  for (const NodeId id : graph.operations_behind(0)) {
    if (graph[id].op != Op::Ode || !graph[id].varies) continue;
    trace.visit(id);
    IsolatedOperation alone(graph, id);
    std::optional<PerturbedModel> perturbed;
    for (std::size_t start = 0; start < graph.element_count(graph[id]); start += alone.result_count()) {
      alone.load(trace, start);
      const std::string failure = alone.failure(mode);
      if (failure.empty()) continue;
      if (!perturbed)
        perturbed.emplace(graph.evaluation(), trace.options(), graph.evaluation().program, std::vector{id});
      // One that fails by itself too cannot be behind an objective that is finite, at least with the times it lacks.
      if (!alone.failure(Mode::Value).empty() || !reaches_objective(*perturbed, start, alone.result_count())) continue;
      ElementRecord record(graph, trace, id, start);
      record.cause = in_larger_system(failure);
      record.is_whole = true;
      return record;
    }
  }
  return std::nullopt;
}

}  // namespace vecfuse::api
