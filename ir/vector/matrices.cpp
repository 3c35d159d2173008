#include "ir/vector/matrices.hpp"

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

std::vector<Length> result_lengths(const Dense& dense) {
  using enum Dense::Kind;
  const Size lines = dense.batch * dense.rows;
  switch (dense.kind) {
    case Product:
    case Solve: return {lines * dense.columns};
    case Diagonal: return {lines};
    case Lu: return {lines * (dense.rows + 1)};
    case LogDeterminant: return {dense.batch};
    case Eigh: return {lines, lines * dense.rows};
    default: return {lines * dense.rows};
  }
}

}  // namespace

Values call(Graph& graph, const std::string& name, const Dense& dense, Values operands) {
  // Adjoints come from further kernels, and must have the types of the operands.
  for (Value& operand : operands)
    if (size_of(operand) == kScalar) operand = broadcast(graph, operand, graph.size_id(1));
  return call(graph, {name, result_lengths(dense), dense}, operands);
}

Shares reading(Structure structure) {
  return {.below = structure == Structure::Upper ? 0.0 : 1.0,
          .diagonal = 1,
          .above = structure == Structure::Upper || structure == Structure::General ? 1.0 : 0.0,
          .from_below = structure == Structure::Positive ? 1.0 : 0.0};
}

}  // namespace vecfuse::ir
