#include "stats/reductions.hpp"

#include <algorithm>

#include "stats/functions.hpp"
#include "stats/softmax.hpp"

namespace vecfuse::stats {
namespace {

/// Whether the vector IR's own reduction of a piece is all that there is to do.
bool is_one_vector(const Tensor& t, const Axes& axes) {
  for (std::size_t axis = 0; axis < t.rank(); ++axis)
    if (t.shape[axis] != 1 && t.is_unrolled(axis) == (std::ranges::count(axes, axis) > 0)) return false;
  return true;
}

}  // namespace

Tensor lower_sum(std::span<const Tensor> v, const Axes& axes) {
  return with_logarithm(sum(v[0], axes), v[0], [axes](const Tensor& logs) { return log_sum_exp(logs, axes); });
}

Tensor lower_mean(std::span<const Tensor> v, const Axes& axes) {
  ir::Graph& graph = v[0].context->graph();
  const Value count = graph.count(graph.size_id(v[0].count(axes)));
  return with_logarithm(map([&](Value total) { return total / count; }, sum(v[0], axes)), v[0],
                        [=](const Tensor& logs) {
                          return map([&](Value total) { return total - log(count); }, log_sum_exp(logs, axes));
                        });
}

Tensor lower_max(std::span<const Tensor> v, const Axes& axes) {
  const Tensor t = is_one_vector(v[0], axes) ? v[0] : unroll(v[0]);
  if (is_one_vector(t, axes)) return reduce(t, axes, ir::Op::Max, -kInfinity);
  // A chain of maxima would not share the slope equally among ties.
  const Tensor top = reduce(map(ir::stop_gradient, t), axes, ir::Op::Max, -kInfinity);
  const Tensor ties = sum(map([](Value x, Value largest) { return x == largest; }, t, top), axes);
  const Tensor tied = sum(map([](Value x, Value largest) { return select(x == largest, x, 0); }, t, top), axes);
  return map([](Value largest, Value total, Value count) { return with_partial(largest, total, 1 / max(count, 1)); },
             top, tied, ties);
}

Tensor lower_prod(std::span<const Tensor> v, const Axes& axes) {
  return with_logarithm(reduce(v[0], axes, ir::Op::Mul, 1), v[0],
                        [axes](const Tensor& logs) { return sum(logs, axes); });
}

Tensor lower_logsumexp(std::span<const Tensor> v, const Axes& axes) { return log_sum_exp(v[0], axes); }

Tensor lower_cumsum(std::span<const Tensor> v, const Axes& axes) { return axes.empty() ? v[0] : cumsum(v[0], axes[0]); }

Tensor lower_log_softmax(std::span<const Tensor> v, const Axes& axes) { return log_softmax(v[0], axes[0]); }

Tensor lower_softmax(std::span<const Tensor> v, const Axes& axes) {
  return map([](Value x) { return exp(x); }, lower_log_softmax(v, axes));
}

}  // namespace vecfuse::stats
