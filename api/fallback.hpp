#pragma once

#include <array>
#include <cmath>
#include <memory>

#include "ir/plan/backend.hpp"

// The code of a plan together with that of its fallback, so that no back end knows of speculation.
namespace vecfuse::api {

class EntryRunner {
 public:
  EntryRunner() = default;
  EntryRunner(std::unique_ptr<ir::Runner> fast, std::unique_ptr<ir::Runner> plain)
      : fast_(std::move(fast)), plain_(std::move(plain)) {}

  explicit operator bool() const { return fast_ != nullptr; }

  /// Ranks agree on the assumptions, which are a sum over all of them, so they fall back together.
  template <std::size_t Count>
  [[gnu::always_inline]] void run(const double* parameters, const double* seed, std::array<double*, Count> results) {
    if (!plain_) return fast_->run({parameters, seed, results});
    double assumptions = 0;
    std::array<double*, Count + 1> all;
    for (std::size_t k = 0; k < Count; ++k) all[k] = results[k];
    all.back() = &assumptions;
    fast_->run({parameters, seed, all});
    if (!std::isfinite(assumptions)) [[unlikely]] {
      has_fallen_back_ = true;
      plain_->run({parameters, seed, std::span(all).first(Count)});
    }
  }

  /// In any call so far.
  bool has_fallen_back() const { return has_fallen_back_; }

  std::size_t scratch_bytes() const { return fast_->scratch_bytes() + (plain_ ? plain_->scratch_bytes() : 0); }
  DeviceTime device_time() const { return fast_->device_time(); }

 private:
  std::unique_ptr<ir::Runner> fast_;
  std::unique_ptr<ir::Runner> plain_;  ///< Null if the plan does not speculate.
  bool has_fallen_back_ = false;
};

/// It has the lifetimes of an ir::Code.
class EntryCode {
 public:
  struct Binding {
    ir::Binding fast;
    ir::Binding plain;
  };

  EntryCode(const ir::Backend& backend, const ir::Plan& plan);

  Binding bind(const ir::Binding& data) const;
  EntryRunner instantiate(const Binding& binding) const;

 private:
  std::unique_ptr<ir::Backend> interpreter_;
  std::unique_ptr<ir::Code> fast_;
  std::unique_ptr<ir::Code> plain_;
};

}  // namespace vecfuse::api
