#include "ir/lower/recurrences.hpp"

#include <algorithm>

#include "ir/vector/ode.hpp"
#include "ir/vector/scan.hpp"

namespace vecfuse::ir {
namespace {

/// The layout of an array that has one of these for each step. The steps are its slowest flat axis.
Layout by_steps(Layout layout) {
  for (Axes* axes : {&layout.unrolled, &layout.flat})
    for (std::size_t& axis : *axes) ++axis;
  layout.flat.insert(layout.flat.begin(), 0);
  return layout;
}

/// Gives each state the order of flat axes in which the step leaves it, so that a window that moves on is only copied.
/// False if none changes.
bool adopt_orders(std::span<Tensor> states, const Tensors& nexts) {
  bool has_changed = false;
  for (std::size_t k = 0; k < states.size(); ++k) {
    Axes& own = states[k].layout.flat;
    const Axes& next = nexts[k].layout.flat;
    if (own == next || !std::ranges::is_permutation(own, next)) continue;
    own = next;
    has_changed = true;
  }
  return has_changed;
}

/// Takes its pieces from the front of `histories`.
Tensor stacked(Tensor step, const Size& steps, std::span<const Value>& histories) {
  step.shape.insert(step.shape.begin(), steps);
  const std::span<const Value> own = histories.first(step.pieces.size());
  histories = histories.subspan(own.size());
  return assemble(*step.context, step.shape, by_steps(step.layout), {own.begin(), own.end()});
}

}  // namespace

ScannedTensors scan(std::span<const Tensor> initial, std::span<const Tensor> sequences,
                    const std::function<Tensors(const Tensors&)>& step) {
  LoweringContext& context = *sequences[0].context;
  const Size steps = sequences[0].shape[0];
  ScanBuilder builder(context.graph(), steps);
  Tensors arguments;
  Tensors results;
  {
    const LoweringContext::InBody inside(context, {&builder});
    for (const Tensor& start : initial)
      arguments.push_back({&context, start.shape, choose_layout(context, start.shape), {}});
    for (const Tensor& sequence : sequences) {
      const Shape shape(sequence.shape.begin() + 1, sequence.shape.end());
      Tensor& row = arguments.emplace_back(Tensor{&context, shape, choose_layout(context, shape), {}});
      for (const Value piece : arrange(sequence, by_steps(row.layout)).pieces)
        row.pieces.push_back(builder.row(piece, row.piece_size()));
    }
    const auto lower_step = [&] {
      builder.states.clear();
      for (std::size_t k = 0; k < initial.size(); ++k) {
        arguments[k] = arrange(initial[k], arguments[k].layout);
        for (Value& piece : arguments[k].pieces) piece = builder.state(piece);
      }
      results = step(arguments);
    };
    lower_step();
    if (adopt_orders(std::span(arguments).first(initial.size()), results)) lower_step();
    for (std::size_t k = 0; k < initial.size(); ++k) results[k] = arrange(results[k], arguments[k].layout);
  }
  Values pieces;
  for (const Tensor& result : results) pieces.insert(pieces.end(), result.pieces.begin(), result.pieces.end());
  for (std::size_t k = 0; k < builder.states.size(); ++k) builder.states[k].next = pieces[k];
  const auto [lasts, histories] = builder.finish_split(pieces);

  ScannedTensors scanned;
  auto last = lasts.begin();
  for (std::size_t k = 0; k < initial.size(); ++k)
    for (Value& piece : scanned.lasts.emplace_back(arguments[k]).pieces) piece = *last++;
  std::span<const Value> rest = histories;
  for (const Tensor& result : results) scanned.histories.push_back(stacked(result, steps, rest));
  return scanned;
}

Tensor ode(const Tensor& initial, const Tensor& first_time, const Tensor& times, const OdeOptions& options,
           const std::function<Tensors(const Tensors&)>& rate) {
  LoweringContext& context = *initial.context;
  LoweringContext::InBody inside(context, {});
  Tensor state = arrange(initial, choose_layout(context, initial.shape));
  const OdeBuilder builder(context.graph(), state.pieces);
  inside.set_arguments({builder.time(), builder.state()});
  state.pieces = builder.parts();
  const Tensor rates = arrange(rate({from_flat(context, builder.time(), {}), state})[0], state.layout);
  const Values solution = builder.finish(rates.pieces, to_flat(first_time), to_flat(times), options);
  std::span<const Value> rest = solution;
  return stacked(state, times.shape[0], rest);
}

}  // namespace vecfuse::ir
