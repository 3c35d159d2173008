#pragma once

#include <vector>

#include "ir/plan/backend.hpp"

namespace vecfuse::ir {

/// The addresses of a plan's buffers in host memory, with the scratch memory behind them.
class Frame {
 public:
  Frame(const Plan& plan, const Binding& binding);

  /// Points the caller's buffers at the call's memory.
  void enter(const Call& call) {
    void** buffers = buffers_.data();
    const std::span<double* const> results = call.results;
    buffers[kParameters] = const_cast<double*>(call.parameters);
    buffers[kSeed] = const_cast<double*>(call.seed);
    // A call has up to three results, for which a loop would take a tenth of a small model's time.
    for (const std::size_t k : {std::size_t{0}, results.size() / 2, results.size() - 1})
      buffers[kFirstResult + k] = results[k];
    for (std::size_t k = 1; results.size() > 3 && k < results.size(); ++k) buffers[kFirstResult + k] = results[k];
  }

  /// By BufferId.
  void* const* buffers() const { return buffers_.data(); }
  std::size_t scratch_bytes() const { return scratch_.bytes(); }

 private:
  Block scratch_;
  std::vector<void*> buffers_;
};

}  // namespace vecfuse::ir
