#include "api/fallback.hpp"

#include "api/ranks/ranks.hpp"
#include "interp/backends.hpp"

namespace vecfuse::api {

// The fallback is interpreted, since it is rarely run: that takes no time to compile, and little memory.
EntryCode::EntryCode(const ir::Backend& backend, const ir::Plan& plan)
    : interpreter_(interp::fused_backend()),
      fast_(compile_with_rounds(backend, plan)),
      plain_(plan.fallback ? compile_with_rounds(*interpreter_, *plan.fallback) : nullptr) {}

EntryCode::Binding EntryCode::bind(const ir::Binding& data) const {
  Binding binding{data, data};
  binding.fast.resident = fast_->make_resident(data);
  if (plain_) binding.plain.resident = plain_->make_resident(data);
  return binding;
}

EntryRunner EntryCode::instantiate(const Binding& binding) const {
  return {fast_->instantiate(binding.fast), plain_ ? plain_->instantiate(binding.plain) : nullptr};
}

}  // namespace vecfuse::api
