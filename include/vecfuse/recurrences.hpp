#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "vecfuse/value.hpp"

// Loops that carry a state, and differential equations (docs/recurrences.md). Each calls its function once, to learn
// what a step does. That may use any earlier value, but what it makes of its arguments is valid only inside it.
//
//     const auto step = [&](const auto& states, const auto& rows) { return std::vector{phi * states[0] + rows[0]}; };
//     Value x = scan(step, {0}, {noise})[0];
namespace vecfuse {

/// Gives the next states, and then any further results.
using ScanStep = std::function<std::vector<Value>(const std::vector<Value>& states, const std::vector<Value>& rows)>;

/// One step for each position along an axis of the sequences. Gives each result of all the steps, with that axis added.
std::vector<Value> scan(const ScanStep& step, const std::vector<Value>& initial, const std::vector<Value>& sequences,
                        int axis = 0);

struct OdeOptions {
  /// Each step's estimated error in each element `y`, and in its derivatives, is at most `atol + rtol * abs(y)`.
  double rtol = 1e-8;
  double atol = 1e-10;
  std::int64_t max_steps = 100'000;  ///< From one of the times to the next.
};

/// Solves `dy/dt = rate(t, y)` from `y0` at `t0`. Gives `y` at each of the times, along a new first axis.
Value ode(const std::function<Value(Value t, Value y)>& rate, Value y0, Value t0, Value times,
          const OdeOptions& options = {});

}  // namespace vecfuse
