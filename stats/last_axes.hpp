#pragma once

#include "ir/lower/tensor.hpp"
#include "stats/density_terms.hpp"

// Shorthands for functions of vectors along the last axis, or of matrices along the last two.
namespace vecfuse::stats {

inline ir::Tensor total(const ir::Tensor& t) { return drop_axis(sum(t, {t.rank() - 1}), t.rank() - 1); }

inline ir::Tensor matrix_total(const ir::Tensor& t) {
  return drop_axis(drop_axis(sum(t, {t.rank() - 2, t.rank() - 1}), t.rank() - 1), t.rank() - 2);
}

/// To broadcast against vectors along the last axis.
inline ir::Tensor beside(const ir::Tensor& t) { return insert_axis(t, t.rank()); }
inline ir::Tensor scalar(const ir::Tensor& like, Value value) { return from_flat(*like.context, value, {}); }

inline Value last_length(const ir::Tensor& t) {
  ir::Graph& graph = t.context->graph();
  return graph.count(graph.size_id(t.shape.back()));
}

/// The `support_term` of an outcome that must be positive definite, from the logarithm of its determinant.
inline ir::Tensor definite_term(const ir::Tensor& outcome, const ir::Tensor& log_determinant) {
  const ir::Tensor size = matrix_total(map([](Value x) { return abs(stop_gradient(x)); }, outcome));
  return map([](Value log, Value any) { return support_term(abs(log) < kInfinity, any); }, log_determinant, size);
}

}  // namespace vecfuse::stats
