// Takes out of a scan the scalar work that need not wait for the step before, so that it runs in vector lanes.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "ir/vector/fold.hpp"
#include "ir/vector/scan.hpp"

namespace vecfuse::ir {

class ScanSplitter {
 public:
  ScanSplitter(ScanBuilder scan, std::span<const Value> of_each_step)
      : scan_(std::move(scan)), graph_(*scan_.graph_), line_(graph_.line), all_(scan_.size_of_all(kScalar)) {
    for (const Value value : of_each_step) outputs_.push_back(graph_.value(graph_.id(value)));
    for (ScanBuilder::State& state : scan_.states) state.next = broadcast(graph_, state.next, size_of(state.argument));
  }

  ScanBuilder::Results run() {
    const std::size_t asked = outputs_.size();
    const std::vector<std::optional<Total>> totals = remove_totals(asked);
    lift_before();
    ScanBuilder::Results results = finish_and_lift_after();
    for (std::size_t k = 0; k < totals.size(); ++k) {
      if (!totals[k]) continue;
      const auto& [initial, term, histories] = *totals[k];
      const Value terms = results.histories[term];
      results.lasts[k] = initial + sum(terms);
      for (const std::size_t output : histories) results.histories[output] = initial + cumsum(terms);
    }
    results.histories.resize(asked);
    return results;
  }

 private:
  /// A state that only adds up a term of each step.
  struct Total {
    Value initial;
    std::size_t term;                    ///< Among the outputs.
    std::vector<std::size_t> histories;  ///< The outputs that were its next value.
  };

  Node node(NodeId id) const { return graph_.program()[id]; }
  bool is_scalar_work(NodeId id) const { return node(id).is_scalar() && is_elementwise(node(id).op); }

  Values nexts() const {
    Values values;
    for (const ScanBuilder::State& state : scan_.states) values.push_back(state.next);
    return values;
  }

  Values roots() const {
    Values values = nexts();
    values.insert(values.end(), outputs_.begin(), outputs_.end());
    return values;
  }

  /// What each step adds to the state, if nothing else reads it.
  std::optional<Value> term_of(const ScanBuilder::State& state) {
    const Region of_state(graph_, {&state.argument, 1});
    const std::vector<NodeId> chain = of_state.behind(roots());
    const auto reads_state = [&](Value value) { return of_state.contains(graph_.id(value)); };
    const auto reads_otherwise = [&](Value value) { return reads_state(value) && !identical(value, state.next); };
    if (scan_.backwards_ || chain.size() < 2 || chain.back() != graph_.id(state.next) ||
        std::ranges::count_if(nexts(), reads_state) > 1 || std::ranges::any_of(outputs_, reads_otherwise))
      return std::nullopt;
    std::optional<Value> term;
    for (std::size_t k = 1; k < chain.size(); ++k) {
      const Node link = node(chain[k]);
      const bool is_first = link.args[0] == chain[k - 1];
      const Value other = graph_.value(link.args[is_first ? 1 : 0]);
      const bool adds = link.op == Op::Add && (is_first || link.args[1] == chain[k - 1]);
      if (!link.is_scalar() || (!adds && (link.op != Op::Sub || !is_first)) || of_state.contains(graph_.id(other)))
        return std::nullopt;
      if (term) {
        term = apply(link.op, *term, other);
      } else {
        term = adds ? other : -other;
      }
    }
    return term;
  }

  /// By state.
  std::vector<std::optional<Total>> remove_totals(std::size_t asked) {
    std::vector<std::optional<Total>> totals;
    for (ScanBuilder::State& state : scan_.states) {
      const std::optional<Value> term = term_of(state);
      totals.emplace_back();
      if (!term) continue;
      Total total{state.initial, outputs_.size(), {}};
      outputs_.push_back(*term);
      for (std::size_t k = 0; k < asked; ++k) {
        if (!identical(outputs_[k], state.next)) continue;
        total.histories.push_back(k);
        outputs_[k] = *term;
      }
      totals.back() = std::move(total);
      state = {state.argument, state.initial, state.argument, false};
    }
    return totals;
  }

  /// The same work on all steps at once. Its operands are lifted or invariant.
  void lift(NodeId id) {
    const Node work = node(id);
    const auto operand = [&](std::size_t k) {
      if (k >= info(work.op).arity) return Value();
      return lifted_.contains(work.args[k]) ? lifted_.at(work.args[k]) : graph_.value(work.args[k]);
    };
    graph_.line = work.line;
    graph_.exactness = work.exactness;
    lifted_[id] = broadcast(graph_, apply(work.op, operand(0), operand(1), operand(2)), all_);
    graph_.exactness = Exactness::Free;
    graph_.line = line_;
  }

  void lift_before() {
    for (const auto& [argument, sequence] : scan_.rows)
      if (size_of(argument) == kScalar) lifted_[graph_.id(argument)] = sequence;
    const Region inside = scan_.region();
    const auto is_known = [&](NodeId id) { return !inside.contains(id) || lifted_.contains(id); };
    for (const NodeId id : inside.behind(roots())) {
      const Node work = node(id);
      if (!is_scalar_work(id) || !std::ranges::all_of(work.operands(), is_known)) continue;
      lift(id);
      // The scan takes only the rows that the rest of its body reads.
      scan_.rows.push_back({graph_.value(id), lifted_.at(id)});
    }
  }

  ScanBuilder::Results finish_and_lift_after() {
    const Region inside = scan_.region();
    const std::vector<NodeId> carried = inside.behind(nexts());
    const auto can_wait = [&](NodeId id) {
      return inside.contains(id) && !inside.is_argument(id) && is_scalar_work(id) &&
             !std::ranges::binary_search(carried, id);
    };
    std::set<NodeId> waiting;
    Values stacked;
    for (const Value output : outputs_) {
      if (size_of(output) == kScalar && !inside.contains(graph_.id(output)))
        lifted_[graph_.id(output)] = broadcast(graph_, output, all_);
      std::set<NodeId> cone;
      Values sources;
      for (std::vector<NodeId> pending{graph_.id(output)}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        const Node work = node(id);
        if (!can_wait(id)) {
          if (inside.contains(id)) sources.push_back(graph_.value(id));
        } else if (cone.insert(id).second) {
          pending.insert(pending.end(), work.operands().begin(), work.operands().end());
        }
      }
      // Cheap work is done while the step waits for its state, and might need more histories than it makes.
      if (std::ranges::all_of(cone, [&](NodeId id) { return is_cheap(node(id).op); })) {
        if (!lifted_.contains(graph_.id(output))) stacked.push_back(output);
        continue;
      }
      waiting.merge(cone);
      stacked.insert(stacked.end(), sources.begin(), sources.end());
    }

    ScanBuilder::Results results = scan_.finish(stacked);
    for (std::size_t k = 0; k < stacked.size(); ++k) lifted_[graph_.id(stacked[k])] = results.histories[k];
    for (const NodeId id : waiting) lift(id);
    results.histories.clear();
    for (const Value output : outputs_) results.histories.push_back(lifted_.at(graph_.id(output)));
    return results;
  }

  ScanBuilder scan_;
  Graph& graph_;
  std::uint32_t line_;
  SizeId all_;  ///< Of a scalar of each step.
  Values outputs_;
  std::map<NodeId, Value> lifted_;  ///< By node of the body: its history.
};

ScanBuilder::Results ScanBuilder::finish_split(std::span<const Value> of_each_step) const {
  return ScanSplitter(*this, of_each_step).run();
}

}  // namespace vecfuse::ir
