#include <memory>
#include <utility>

#include "api/c/boundary.hpp"

namespace vecfuse::api {
namespace {

/// Two cache lines, since x86 fetches them in pairs.
constexpr std::size_t kApart = 128;

/// The place in the list where this thread last succeeded. Starting there keeps threads off each other's memory.
thread_local std::size_t usual_place = 0;

}  // namespace

struct WorkspacePool::Slot {
  explicit Slot(const Model& model) : workspace(model) { workspace.prepare(Mode::Gradient); }

  bool try_claim() { return !busy.load(std::memory_order_relaxed) && !busy.exchange(true, std::memory_order_acquire); }

  Workspace workspace;
  std::atomic<Slot*> next = nullptr;
  alignas(kApart) std::atomic<bool> busy = true;  ///< Apart from `next`, which all threads read.
};

WorkspacePool::~WorkspacePool() {
  for (Slot* slot = first_; slot != nullptr;) delete std::exchange(slot, slot->next);
}

double WorkspacePool::gradient(std::span<const double> x, std::span<double> gradient) {
  const auto release = [](Slot* slot) { slot->busy.store(false, std::memory_order_release); };
  const std::unique_ptr<Slot, decltype(release)> slot(&claim());
  return slot->workspace.gradient(x, gradient);
}

WorkspacePool::Slot& WorkspacePool::claim() {
  std::size_t& place = usual_place;
  Slot* usual = first_;
  for (std::size_t k = 0; k < place && usual != nullptr; ++k) usual = usual->next;
  if (usual != nullptr && usual->try_claim()) return *usual;

  std::unique_ptr<Slot> added;
  std::atomic<Slot*>* link = &first_;
  for (place = 0;; ++place) {
    Slot* slot = *link;
    if (slot == nullptr) {
      if (!added) added = std::make_unique<Slot>(model_);
      if (link->compare_exchange_strong(slot, added.get())) return *added.release();
    }
    if (slot->try_claim()) return *slot;
    link = &slot->next;
  }
}

}  // namespace vecfuse::api
