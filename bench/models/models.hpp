#pragma once

#include "bench/harness/benchmark.hpp"
#include "bench/harness/settings.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::bench {

/// The benchmark of `--model`, or one for each workload and size. Settings that cannot work throw Error.
BenchmarkList schedule_models(const Settings& settings);

/// What `model` gives at a point, for rows of these modes. Nothing is known of a model's scale or conditioning, so the
/// tolerances are measured: a result may differ by what an input wrong in its tenth digit would change. With odes,
/// it may also differ by the solver's error, and the finite differences are those of the tight variant.
Reference model_reference(const Model& model, const std::optional<OdeVariants>& variants,
                          const std::vector<Mode>& modes, const CallArguments& call, Precision precision);

/// Why the model cannot be compiled for a mode, as when a host function lacks its rule.
std::optional<std::string> refusal_of(const Model& model, Mode mode);

}  // namespace vecfuse::bench
