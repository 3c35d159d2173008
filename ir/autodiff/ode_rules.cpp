// Both modes solve the sensitivity system beside the state, so that the derivatives are under error control too.
// Forward mode has one sensitivity, along its direction. Reverse mode has one for each active number, and multiplies.

#include <algorithm>

#include "ir/autodiff/routines.hpp"
#include "ir/vector/fold.hpp"
#include "ir/vector/ode.hpp"
#include "ir/vector/scan.hpp"

namespace vecfuse::ir {
namespace {

// The positions of the operands. The invariants follow, and the times are last.
constexpr std::size_t kFirstTime = 0;
constexpr std::size_t kInitial = 1;
constexpr std::size_t kFirstInvariant = 2;

void append(Values& values, const Values& more) { values.insert(values.end(), more.begin(), more.end()); }

/// The state and copies of it for its sensitivities, as one system.
class Sensitivities {
 public:
  Sensitivities(const Ode& ode, const RoutineUse& use)
      : ode_(ode), use_(use), graph_(use.graph), initial_(split_parts(use.operands[kInitial], ode.parts)) {}

  std::size_t parts() const { return ode_.parts.size(); }
  const Values& initial() const { return initial_; }
  Values parts_of(const std::optional<Value>& whole) const {
    return split_parts(broadcast(graph_, whole.value_or(0), size_of(use_.operands[kInitial])), ode_.parts);
  }

  Values arguments(Value time, std::span<const Value> state) const {
    Values all(use_.operands.begin(), use_.operands.end() - 1);
    all[kFirstTime] = time;
    all[kInitial] = join_parts(graph_, state);
    return all;
  }

  Values rates(const Values& arguments) const {
    return split_parts(inline_body(graph_, use_.routine.body.value(), arguments)[0], ode_.parts);
  }

  /// The rate of one sensitivity. The invariants have these tangents.
  Values rates(const Values& arguments, std::span<const Value> sensitivity, MaybeValues tangents) const {
    tangents[kFirstTime].reset();
    tangents[kInitial] = join_parts(graph_, sensitivity);
    const std::optional<Value> rate = inline_jvp(use_, arguments, tangents).tangents[0];
    return parts_of(rate);
  }

  Values solve(const OdeBuilder& builder, const Values& rates) const {
    return builder.finish(rates, use_.operands[kFirstTime], use_.operands.back(), ode_.options);
  }

  /// A scan over the times, in which `work(rates of the parts, builder)` gives what is stacked.
  Values at_each_time(std::span<const Value> solution, auto work) const {
    ScanBuilder times(graph_, ode_.times);
    Values state;
    for (std::size_t k = 0; k < parts(); ++k) state.push_back(times.row(solution[k], size_of(initial_[k])));
    return times.finish(work(rates(arguments(times.row(use_.operands.back(), kScalar), state)), times)).histories;
  }

 private:
  const Ode& ode_;
  const RoutineUse& use_;
  Graph& graph_;
  Values initial_;
};

/// The numbers that reverse mode needs the derivatives in: active parts of the initial state, and active invariants.
class Directions {
 public:
  Directions(const Sensitivities& system, const RoutineUse& use) : graph_(use.graph), use_(use) {
    const auto add = [&](Value value, bool is_active) {
      const Length length = length_of(graph_.program(), size_of(value));
      sources_.push_back({length, is_active ? Length(count_) : Length()});
      if (sources_.back().offset) count_ = count_ + length.value_or(1);
    };
    // A later start is a move of the whole initial state against its rate.
    for (const Value part : system.initial())
      add(part, use.is_active[kFirstTime] || (use.is_active[kInitial] && graph_.node(part).varies));
    parts_ = sources_.size();
    for (std::size_t k = kFirstInvariant; k + 1 < use.operands.size(); ++k) add(use.operands[k], use.is_active[k]);
  }

  const Size& count() const { return count_; }

  /// Written out, the sensitivities share the work of the rate and its slopes, and lose the terms that are 0.
  bool are_unrolled() const {
    constexpr std::int64_t kMostDirections = 32;
    constexpr std::int64_t kMostNodes = 2000;
    return count_.is_constant() && count_.constant() <= kMostDirections &&
           count_.constant() * std::ssize(use_.routine.body.value().nodes) <= kMostNodes;
  }

  /// The tangents along the direction with this number, which may be a constant: of the parts of the initial state.
  Values of_initial(Value number) const {
    Values tangents;
    for (std::size_t k = 0; k < parts_; ++k)
      tangents.push_back(unit(k, number).value_or(broadcast(graph_, 0, size_id(graph_, sources_[k].length))));
    return tangents;
  }
  /// By input of the body.
  MaybeValues of_invariants(Value number) const {
    MaybeValues tangents(kFirstInvariant);
    for (std::size_t k = parts_; k < sources_.size(); ++k) tangents.push_back(unit(k, number));
    return tangents;
  }

  /// By operand, from the derivatives along all the directions.
  MaybeValues adjoints(Value all) const {
    Values values;
    for (const auto& [length, offset] : sources_)
      values.push_back(offset ? slice_at(all, *offset, size_id(graph_, length))
                              : broadcast(graph_, 0, size_id(graph_, length)));
    MaybeValues by_operand{std::nullopt, join_parts(graph_, std::span(values).first(parts_))};
    by_operand.insert(by_operand.end(), values.begin() + static_cast<std::ptrdiff_t>(parts_), values.end());
    by_operand.emplace_back();
    return by_operand;
  }

  Value positions(const Size& length) const { return cumsum(broadcast(graph_, 1, graph_.size_id(length))) - 1; }

 private:
  struct Source {
    Length length;
    Length offset;  ///< Among the directions. Nothing if it is not active.
  };

  std::optional<Value> unit(std::size_t source, Value number) const {
    const auto& [length, offset] = sources_[source];
    if (!offset) return std::nullopt;
    const Value within = number - graph_.count(graph_.size_id(*offset));
    const std::optional<double> known = constant_of(within);
    const Size count = length.value_or(1);
    if (known && (*known < 0 || (count.is_constant() && *known >= static_cast<double>(count.constant()))))
      return std::nullopt;
    return within == (length ? positions(*length) : Value(0));
  }

  Graph& graph_;
  const RoutineUse& use_;
  std::vector<Source> sources_;
  std::size_t parts_ = 0;
  Size count_;
};

Value dot(std::span<const Value> a, std::span<const Value> b) {
  Value total = sum(guarded_mul(a[0], b[0]));
  for (std::size_t k = 1; k < a.size(); ++k) total = total + sum(guarded_mul(a[k], b[k]));
  return total;
}

}  // namespace

Linearised push_forward(const Ode& ode, const RoutineUse& use, const MaybeValues& tangents) {
  const Sensitivities system(ode, use);
  const std::size_t parts = system.parts();
  Values initial = system.initial();
  append(initial, system.parts_of(tangents[kInitial]));
  if (const std::optional<Value>& later = tangents[kFirstTime]) {
    const Values first = system.rates(system.arguments(use.operands[kFirstTime], system.initial()));
    for (std::size_t k = 0; k < parts; ++k) initial[parts + k] = initial[parts + k] - guarded_mul(first[k], *later);
  }

  const OdeBuilder builder(use.graph, initial);
  const std::span state(builder.parts());
  const Values arguments = system.arguments(builder.time(), state.first(parts));
  Values rates = system.rates(arguments);
  append(rates, system.rates(arguments, state.last(parts), tangents));
  const Values solution = system.solve(builder, rates);

  const auto middle = solution.begin() + static_cast<std::ptrdiff_t>(parts);
  Linearised whole{{solution.begin(), middle}, {middle, solution.end()}};
  if (const std::optional<Value>& later = tangents.back()) {
    const Values shifts = system.at_each_time(solution, [&](Values at_time, ScanBuilder& times) {
      for (Value& rate : at_time) rate = guarded_mul(rate, times.row(*later, kScalar));
      return at_time;
    });
    for (std::size_t k = 0; k < parts; ++k) whole.tangents[k] = solution[parts + k] + shifts[k];
  }
  return whole;
}

// The residuals are the sensitivities: all the parts for each direction, or else for each part all the directions.
Values with_residuals(const Ode& ode, const RoutineUse& use) {
  const Sensitivities system(ode, use);
  const Directions directions(system, use);
  const std::size_t parts = system.parts();
  // `work(number, sensitivity of each part)` gives a value for each part.
  const auto for_each_direction = [&](std::span<const Value> all, auto work) {
    Values results;
    if (directions.are_unrolled()) {
      for (std::size_t k = 0; std::cmp_less(k, directions.count().constant()); ++k)
        append(results, work(static_cast<double>(k), all.empty() ? all : all.subspan(k * parts, parts)));
      return results;
    }
    ScanBuilder each(use.graph, directions.count());
    for (std::size_t k = 0; k < all.size(); ++k) results.push_back(each.row(all[k], size_of(system.initial()[k])));
    return each.finish(work(each.row(directions.positions(directions.count()), kScalar), results)).histories;
  };

  Values initial = system.initial();
  append(initial, for_each_direction({}, [&](Value number, const auto&) { return directions.of_initial(number); }));
  const OdeBuilder builder(use.graph, initial);
  const std::span state(builder.parts());
  const Values arguments = system.arguments(builder.time(), state.first(parts));
  Values rates = system.rates(arguments);
  append(rates, for_each_direction(state.subspan(parts), [&](Value number, std::span<const Value> sensitivity) {
           return system.rates(arguments, sensitivity, directions.of_invariants(number));
         }));
  return system.solve(builder, rates);
}

MaybeValues pull_back(const Ode& ode, const RoutineUse& use, const Values& results, const MaybeValues& cotangents) {
  Graph& graph = use.graph;
  const Sensitivities system(ode, use);
  const Directions directions(system, use);
  const std::size_t parts = system.parts();
  Values weights;
  for (std::size_t k = 0; k < parts; ++k)
    weights.push_back(broadcast(graph, cotangents[k].value_or(0), size_of(results[k])));
  const auto rows_of = [&](ScanBuilder& builder, std::span<const Value> sequences, const Size& each) {
    Values rows;
    for (std::size_t k = 0; k < parts; ++k) {
      const Length& part = ode.parts[k];
      rows.push_back(
          builder.row(sequences[k], each == 1 ? size_id(graph, part) : graph.size_id(each * part.value_or(1))));
    }
    return rows;
  };

  const std::span sensitivities = std::span(results).subspan(parts);
  Value all;
  if (directions.are_unrolled()) {
    Values totals{broadcast(graph, 0, graph.size_id(0))};
    for (std::size_t first = 0; first < sensitivities.size(); first += parts)
      totals.push_back(dot(weights, sensitivities.subspan(first, parts)));
    all = join(graph, totals);
  } else {
    ScanBuilder times(graph, ode.times);
    const Value total = times.state(broadcast(graph, 0, graph.size_id(directions.count())));
    const Values weights_now = rows_of(times, weights, 1);
    ScanBuilder each(graph, directions.count());
    const Value term = dot(weights_now, rows_of(each, rows_of(times, sensitivities, directions.count()), 1));
    times.states[0].next = total + each.finish({&term, 1}).histories[0];
    all = times.finish({}).lasts[0];
  }

  MaybeValues adjoints = directions.adjoints(all);
  if (use.is_active[kFirstTime]) {
    const Values first = system.rates(system.arguments(use.operands[kFirstTime], system.initial()));
    adjoints[kFirstTime] = -dot(system.parts_of(adjoints[kInitial]), first);
  }
  if (use.is_active.back()) {
    adjoints.back() = system.at_each_time(results, [&](const Values& rates, ScanBuilder& times) {
      return Values{dot(rows_of(times, weights, 1), rates)};
    })[0];
  }
  return adjoints;
}

}  // namespace vecfuse::ir
