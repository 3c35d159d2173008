#pragma once

#include <exception>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "ir/plan/backend.hpp"

// The External stages of a plan, for a back end on the host.
namespace vecfuse::ir {

/// The code of their bodies.
class ExternalCode {
 public:
  /// The plan and the back end outlive this.
  ExternalCode(const Plan& plan, const Backend& backend);

 private:
  friend class Externals;
  struct Body {
    std::unique_ptr<Code> code;
    bool is_whole_scan = false;
  };

  const Plan& plan_;
  int max_vector_bits_ = 0;
  std::map<std::size_t, Body> bodies_;  ///< By stage.
};

/// Runs them for one thread.
class Externals {
 public:
  /// `buffers` is a Frame's table.
  Externals(const ExternalCode& code, const Binding& binding, void* const* buffers);
  ~Externals();

  /// Generated code calls this, so an exception waits for `finish`. Until then no further routine runs.
  static void run(Externals* self, std::size_t stage) noexcept;
  /// Ends a call of the plan.
  void finish() {
    if (failure_) [[unlikely]]
      std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  std::size_t scratch_bytes() const;

 private:
  struct Site;

  void* const* buffers_;
  std::vector<std::unique_ptr<Site>> sites_;  ///< By stage.
  std::exception_ptr failure_;
};

}  // namespace vecfuse::ir
