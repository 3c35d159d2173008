#pragma once

#include "bench/harness/benchmark.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {

/// The benchmark of `--model`, or one for each workload and size. Settings that cannot work throw Error.
BenchmarkList schedule_models(const Settings& settings);

/// What `model` gives at a point, for rows of these modes. Nothing is known of a model's scale or conditioning, so the
/// tolerances are measured: a result may differ by what an input wrong in its tenth digit would change.
Reference model_reference(const Model& model, const std::vector<Mode>& modes, const CallArguments& call,
                          Precision precision);

}  // namespace vecfuse::bench
