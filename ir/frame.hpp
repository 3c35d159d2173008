#pragma once

#include <vector>

#include "ir/backend.hpp"

namespace vecfuse::ir {

/// The addresses of a plan's buffers in host memory, with the scratch memory behind them.
class Frame {
 public:
  Frame(const Plan& plan, const Binding& binding);

  /// Points the caller's buffers at the call's memory.
  void enter(const Call& call) {
    buffers_[kParameters] = const_cast<double*>(call.parameters);
    buffers_[kSeed] = const_cast<double*>(call.seed);
    // The caller has just stored these one by one. A vectorised copy of the usual two or three would wait for that.
    const std::size_t last = call.results.size() - 1;
    buffers_[kFirstResult] = call.results.front();
    for (std::size_t k = 1; k < last; ++k) buffers_[kFirstResult + k] = call.results[k];
    buffers_[kFirstResult + last] = call.results.back();
  }

  /// By BufferId.
  void* const* buffers() const { return buffers_.data(); }
  std::size_t scratch_bytes() const { return scratch_.bytes(); }

 private:
  Block scratch_;
  std::vector<void*> buffers_;
};

}  // namespace vecfuse::ir
