#include "api/fallback.hpp"

#include <array>
#include <cmath>

#include "api/rounds.hpp"
#include "interp/backends.hpp"

namespace vecfuse::api {
namespace {

class SpeculativeRunner : public ir::Runner {
 public:
  SpeculativeRunner(std::unique_ptr<ir::Runner> fast, std::unique_ptr<ir::Runner> plain)
      : fast_(std::move(fast)), plain_(std::move(plain)) {}

  // Ranks agree on the assumptions, which are a sum over all of them, so they fall back together.
  void run(const ir::Call& call) override {
    double assumptions = 0;
    const std::size_t count = call.results.size();  // One or two.
    const std::array results{call.results.front(), count == 1 ? &assumptions : call.results.back(), &assumptions};
    fast_->run({call.parameters, call.seed, std::span(results).first(count + 1)});
    if (!std::isfinite(assumptions)) [[unlikely]]
      plain_->run(call);
  }

  std::size_t scratch_bytes() const override { return fast_->scratch_bytes() + plain_->scratch_bytes(); }

 private:
  std::unique_ptr<ir::Runner> fast_;
  std::unique_ptr<ir::Runner> plain_;
};

/// The fallback is interpreted, since it is rarely run: that takes no time to compile, and little memory.
class SpeculativeCode : public ir::Code {
 public:
  SpeculativeCode(const ir::Backend& backend, const ir::Plan& plan)
      : fast_(compile_with_rounds(backend, plan)), plain_(compile_with_rounds(*interpreter_, *plan.fallback)) {}

  std::shared_ptr<const void> make_resident(const ir::Binding& binding) const override {
    auto both = std::make_shared<Bindings>(binding, binding);
    both->first.resident = fast_->make_resident(both->first);
    both->second.resident = plain_->make_resident(both->second);
    return both;
  }

  std::unique_ptr<ir::Runner> instantiate(const ir::Binding& binding) const override {
    const auto& [fast, plain] = *static_cast<const Bindings*>(binding.resident.get());
    return std::make_unique<SpeculativeRunner>(fast_->instantiate(fast), plain_->instantiate(plain));
  }

 private:
  using Bindings = std::pair<ir::Binding, ir::Binding>;

  std::unique_ptr<ir::Backend> interpreter_ = interp::fused_backend();
  std::unique_ptr<ir::Code> fast_;
  std::unique_ptr<ir::Code> plain_;
};

}  // namespace

std::unique_ptr<ir::Code> compile_with_fallback(const ir::Backend& backend, const ir::Plan& plan) {
  return plan.fallback ? std::make_unique<SpeculativeCode>(backend, plan) : compile_with_rounds(backend, plan);
}

}  // namespace vecfuse::api
