#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "ir/plan/backend.hpp"
#include "jit/runtime/workers.hpp"
#include "jit/tiling/partition.hpp"
#include "jit/tiling/strips.hpp"

namespace vecfuse::jit {

/// One block of a long loop. It finds the stage's invariants through the closure, writes its partial results for the
/// scalars, and adds to the vectors.
using BlockFunction = void (*)(void* const* buffers, const std::int64_t* sizes, double* work,
                               const StripLength* const* strips, const void* closure, double* scalars,
                               double* const* vectors, std::int64_t begin, std::int64_t end);

/// By the position of the stage.
using Partitions = std::map<std::size_t, Partition>;

/// Runs the blocks of a plan's long loops for one workspace, and joins their results in order.
class LongLoops {
 public:
  /// What every block gets. It all outlives this, as do the plan and the divisions.
  struct Shared {
    void* const* buffers;
    const std::int64_t* sizes;
    double* work;  ///< For the calling thread.
    const StripLength* const* strips;
  };

  LongLoops(const ir::Plan& plan, const Partitions& partitions, Shared shared, std::size_t work_length, int threads);

  /// Generated code calls this.
  static void run(LongLoops* self, std::size_t stage, BlockFunction function, const void* closure, double* scalars);

  std::size_t scratch_bytes() const;

 private:
  struct Loop {
    const Partition& partition;
    BlockFunction function;
    const void* closure;
    double* scalars;
  };

  struct Worker {
    double* work;
    std::vector<double*> vectors;
  };

  double* result(ir::NodeId id) const;
  void run_alone(const Loop& loop);
  void run_shared(const Loop& loop);
  /// Points the worker at the results, or at cleared windows.
  void aim(const Loop& loop, const Partition::Part& part, double* windows, Worker& worker) const;
  void run_block(const Loop& loop, std::int64_t block, const Worker& worker, double* partial) const;
  void join_scalars(const Loop& loop, const double* partial) const;
  void join_windows(const Loop& loop, const Partition::Part& part, const double* windows) const;

  const ir::Plan& plan_;
  const Partitions& partitions_;
  Shared shared_;
  std::unique_ptr<Workers> threads_;  ///< Null for one.
  std::vector<Worker> workers_;
  std::vector<ir::Block> further_work_;
  std::vector<double> partials_;
  std::unique_ptr<ir::Block> windows_;
};

}  // namespace vecfuse::jit
