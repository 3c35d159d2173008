#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "ir/plan/backend.hpp"
#include "opencl-backend/codegen/layout.hpp"
#include "opencl-backend/codegen/stage_kernels.hpp"
#include "opencl-backend/shared_kernels.hpp"
#include "opencl-backend/uploads.hpp"

namespace vecfuse::opencl {

/// What all programs on one device share.
struct Session {
  Session(FoundDevice device, Precision precision) : context(std::move(device), precision) {}

  Context context;
  SharedKernels shared_kernels{context};
  Uploads uploads{context};
  /// A call has failed. The context may have gone with a reset, so programs compiled from now on get a new one.
  std::atomic<bool> has_failed = false;
};

/// A plan's kernels.
struct Executable {
  struct Stage {
    std::optional<Kernel> kernel;
    std::vector<Epilogue> epilogues;
  };

  Session& session;
  const ir::Plan& plan;
  DeviceLayout layout;
  std::vector<Stage> stages;  ///< As in the plan.
  bool timed = false;
};

/// One data set on the device, for one plan.
struct Resident {
  std::map<std::size_t, std::shared_ptr<const Packed>> packed_buffers;  ///< Those with bound data, by number.
  std::map<std::size_t, std::shared_ptr<const Packed>> pieces;          ///< By input.
};

std::unique_ptr<ir::Runner> make_runner(const Executable& executable, const ir::Binding& binding,
                                        const Resident& resident);

}  // namespace vecfuse::opencl
