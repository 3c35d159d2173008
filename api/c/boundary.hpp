#pragma once

#include <atomic>
#include <cstring>
#include <optional>
#include <set>
#include <span>

#include "vecfuse.h"
#include "vecfuse/model.hpp"

// What stands behind the C interface's handles, and how a failure crosses it.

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

// NOLINTBEGIN(readability-identifier-naming): vecfuse.h names these.
struct vecfuse_compiled {
  vecfuse_compiled(vecfuse::Program written, const char* const* settings);
  vecfuse_compiled(const vecfuse_compiled&) = delete;
  vecfuse_compiled& operator=(const vecfuse_compiled&) = delete;

  vecfuse::Program program;  ///< Without the joined outputs.
  vecfuse::Options options;
  std::optional<vecfuse::Compiled> compiled;
  std::set<std::string> words;  ///< What `inputs` points to.
  std::vector<vecfuse_input> inputs;
  std::vector<const char*> size_names;
};

struct vecfuse_data {
  vecfuse::Data arrays;
};

struct vecfuse_model {
  explicit vecfuse_model(const vecfuse::Model& bound) : model(bound), pool(bound) {}
  vecfuse::Model model;
  vecfuse::api::WorkspacePool pool;
};

struct vecfuse_workspace {
  vecfuse::Workspace workspace;
};
// NOLINTEND(readability-identifier-naming)

namespace vecfuse::api {

/// The status and message for the exception being handled.
[[gnu::cold]] vecfuse_status report_exception(char** message) noexcept;

/// Runs the body of a C function. `body` returns a status, or nothing for VECFUSE_OK.
template <class Body>
vecfuse_status guarded(char** message, Body body) noexcept {
  if (message != nullptr) *message = nullptr;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return VECFUSE_OK;
    } else {
      return body();
    }
  } catch (...) {
    return report_exception(message);
  }
}

Mode mode_of(vecfuse_mode mode);

[[noreturn, gnu::cold]] void fail_null(const char* name);

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) fail_null(name);
  return pointer;
}

template <class T>
std::span<T> required_array(T* start, std::size_t length, const char* name) {
  return {length == 0 ? start : required(start, name), length};
}

/// The body of a C function that makes a handle, of what `make` returns.
template <class Handle, class Make>
vecfuse_status create(Handle** result, const char* name, char** message, Make make) noexcept {
  return guarded(message, [&] {
    *required(result, name) = nullptr;
    *result = new Handle(make());  // NOLINT(bugprone-unhandled-exception-at-new): guarded handles it.
  });
}

/// The body of a C function that gives a text: what `make` returns, or NULL if that is nothing.
template <class Make>
vecfuse_status give_text(char** result, const char* name, char** message, Make make) noexcept {
  return guarded(message, [&] {
    *required(result, name) = nullptr;
    const std::optional<std::string> text = make();
    if (text) *result = strdup(text->c_str());
    if (text && *result == nullptr) throw std::bad_alloc();
  });
}

/// The parts of a text between each separator, without the spaces around them.
std::vector<std::string> split(std::string_view text, char separator);

}  // namespace vecfuse::api
