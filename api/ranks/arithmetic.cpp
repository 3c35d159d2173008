#include <fmt/format.h>
#include <sys/utsname.h>

#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "api/ranks/ranks.hpp"
#include "ir/math/special.hpp"

namespace vecfuse::api {
namespace {

std::string architecture() {
  utsname system{};
  uname(&system);
  return fmt::format("a CPU of type {}", std::data(system.machine));
}

/// With every extension that `loops` or `jit` chooses its code by.
std::string vectors(int max_vector_bits) {
  const auto allows = [max_vector_bits](int bits) { return max_vector_bits == 0 || max_vector_bits >= bits; };
#ifdef __x86_64__
  if (allows(512) && __builtin_cpu_supports("avx512f")) {
    const bool is_whole = __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return is_whole ? "vectors of 512 bits" : "vectors of 512 bits with only a part of AVX-512";
  }
  if (allows(256) && __builtin_cpu_supports("avx")) {
    return fmt::format("vectors of 256 bits{}{}", __builtin_cpu_supports("avx2") ? "" : " without AVX2",
                       __builtin_cpu_supports("fma") ? "" : " without FMA");
  }
#endif
  return allows(128) ? "vectors of 128 bits" : "vectors of 64 bits";
}

std::string rounding() {
  const int mode = std::fegetround();
  const char* direction = "toward zero";
  if (mode == FE_TONEAREST) direction = "to nearest";
  if (mode == FE_UPWARD) direction = "upward";
  if (mode == FE_DOWNWARD) direction = "downward";
  const volatile double smallest = std::numeric_limits<double>::min();
  const volatile double half = smallest / 2;
  return fmt::format("rounding {}{}{}", direction,
                     std::bit_cast<std::uint64_t>(double{half}) == 0 ? ", to no subnormals" : "",
                     half == 0 ? ", and reads subnormals as zero" : "");
}

/// The C library chooses among versions of these functions by the CPU, so its own version says too little.
std::string maths_library() {
  constexpr int kSamples = 4096;
  std::uint64_t digest = 0;
  for (int k = 1; k <= kSamples; ++k) {
    const double x = k * (7.3 / kSamples);
    const auto long_log = static_cast<double>(std::log(static_cast<long double>(x)) - std::log(x));
    for (const double y :
         {std::exp(x), std::expm1(x), std::log(x), std::log1p(x), std::sin(x), std::cos(x), std::tan(x), std::atan(x),
          std::erf(x), std::erfc(x), ir::special::lgamma(x), std::pow(x, x), long_log}) {
      digest = std::rotl(digest, 7) * 0x100000001b3 + std::bit_cast<std::uint64_t>(y);
    }
  }
  return fmt::format("a maths library whose results have the checksum {:016x}", digest);
}

/// The limits decide how a sum is shared among work-items.
std::string device(const Options& options) {
  const Device chosen = choose_device(options.device, options.precision);
  return fmt::format("the device '{}' (driver {}, {} compute units, groups of {}, {} bytes of local memory)",
                     chosen.name, chosen.driver, chosen.compute_units, chosen.max_work_group, chosen.local_bytes);
}

}  // namespace

std::vector<ArithmeticTrait> arithmetic_traits(Strategy strategy, const Options& options) {
  std::vector<ArithmeticTrait> traits{{architecture(), "run all ranks on one type of CPU"}};
  if (strategy == Strategy::Loops || strategy == Strategy::Jit) {
    traits.push_back({vectors(options.max_vector_bits), "set max_vector_bits on every rank to a width that all have"});
  }
  if (strategy == Strategy::OpenCl) {
    traits.push_back({fmt::format("the precision {}", to_string(options.precision)), "give all ranks one precision"});
    traits.push_back({device(options), "give all ranks one model of device, with one driver"});
  }
  traits.push_back({rounding(), "give all ranks one floating-point mode"});
  traits.push_back({maths_library(), "run all ranks with one version of the C library, on CPUs that all have FMA"});
  return traits;
}

}  // namespace vecfuse::api
