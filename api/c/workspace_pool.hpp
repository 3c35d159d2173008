#pragma once

#include <atomic>
#include <span>

#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// Gradients of one model for callers that bring no workspace, from any number of threads and without a lock.
/// Workspaces belong to the pool rather than to threads, so a thread's exit or a fork leaves nothing to clean up.
class WorkspacePool {
 public:
  explicit WorkspacePool(Model model) : model_(std::move(model)) {}
  WorkspacePool(const WorkspacePool&) = delete;
  WorkspacePool& operator=(const WorkspacePool&) = delete;
  ~WorkspacePool();

  /// Allocates only when it finds every workspace in use.
  double gradient(std::span<const double> x, std::span<double> gradient);

 private:
  struct Slot;
  Slot& claim();

  Model model_;
  std::atomic<Slot*> first_ = nullptr;  ///< A list that only grows, at its end.
};

}  // namespace vecfuse::api
