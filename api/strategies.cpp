// The one list of strategies.

#include "api/strategies.hpp"

#include <fmt/format.h>

#include <array>

#include "interp/backends.hpp"
#include "io/text/errors.hpp"

#ifdef VECFUSE_JIT
#include "jit/backend.hpp"
#endif
#ifdef VECFUSE_OPENCL
#include "opencl-backend/backend.hpp"
#include "opencl-backend/runtime/devices.hpp"
#endif

namespace vecfuse {
namespace {

struct Listing {
  Strategy strategy;
  std::string_view name;
  std::unique_ptr<ir::Backend> (*make)(const Options&);  ///< Null if this build lacks it.
};

constexpr std::array kListings{
    Listing{Strategy::Arena, "arena", [](const Options&) { return interp::arena_backend(); }},
    Listing{Strategy::Loops, "loops",
            [](const Options& options) { return interp::loops_backend(options.max_vector_bits); }},
    Listing{Strategy::Fused, "fused", [](const Options&) { return interp::fused_backend(); }},
#ifdef VECFUSE_JIT
    Listing{Strategy::Jit, "jit",
            [](const Options& options) { return jit::backend(options.max_vector_bits, options.threads); }},
#else
    Listing{Strategy::Jit, "jit", nullptr},
#endif
#ifdef VECFUSE_OPENCL
    Listing{Strategy::OpenCl, "opencl", opencl::backend},
#else
    Listing{Strategy::OpenCl, "opencl", nullptr},
#endif
};

const Listing& listing(Strategy strategy) { return kListings.at(static_cast<std::size_t>(strategy)); }

[[noreturn]] void fail_not_built(Strategy strategy) {
  throw Error(Error::Kind::Unavailable, fmt::format("this build of vecfuse has no '{}' strategy", to_string(strategy)));
}

}  // namespace

std::vector<Strategy> strategies() {
  std::vector<Strategy> built;
  for (const Listing& entry : kListings) {
    if (entry.make != nullptr) built.push_back(entry.strategy);
  }
  return built;
}

std::string_view to_string(Strategy strategy) { return listing(strategy).name; }

Strategy parse_strategy(std::string_view name) {
  std::string known;
  for (const Listing& entry : kListings) {
    if (entry.name == name) return entry.strategy;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", entry.name);
  }
  throw usage_error("unknown strategy '{}': the strategies are {}", name, known);
}

std::string_view to_string(Precision precision) { return precision == Precision::F64 ? "f64" : "f32"; }

Precision parse_precision(std::string_view name) {
  for (const Precision precision : {Precision::F64, Precision::F32}) {
    if (to_string(precision) == name) return precision;
  }
  throw usage_error("unknown precision '{}': the precisions are f64, f32", name);
}

std::string_view version() { return VECFUSE_VERSION; }

#ifdef VECFUSE_OPENCL
std::vector<Platform> platforms() { return opencl::list_platforms(); }
Device choose_device(const std::string& device, Precision precision) {
  const opencl::FoundDevice found = opencl::find_device(device, precision);
  return static_cast<const Device&>(found);
}
#else
std::vector<Platform> platforms() { fail_not_built(Strategy::OpenCl); }
Device choose_device(const std::string& /*device*/, Precision /*precision*/) { fail_not_built(Strategy::OpenCl); }
#endif

Strategy api::default_strategy() { return listing(Strategy::Jit).make != nullptr ? Strategy::Jit : Strategy::Loops; }

std::unique_ptr<ir::Backend> api::make_backend(Strategy strategy, const Options& options) {
  if (options.max_vector_bits != 0 && options.max_vector_bits < 64)
    throw usage_error("max_vector_bits is {}, but must be 0 or at least 64", options.max_vector_bits);
  if (options.threads < 1) throw usage_error("threads is {}, but must be at least 1", options.threads);
  if (strategy != Strategy::OpenCl && (!options.device.empty() || options.precision != Precision::F64)) {
    throw usage_error("{} is for the strategy 'opencl', not '{}'",
                      options.device.empty() ? "precision f32" : "a device", to_string(strategy));
  }
  if (listing(strategy).make == nullptr) fail_not_built(strategy);
  return listing(strategy).make(options);
}

}  // namespace vecfuse
