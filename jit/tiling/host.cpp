#include "jit/tiling/host.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <unistd.h>

#include <algorithm>

namespace vecfuse::jit {
namespace {

std::size_t last_cache_bytes() {
  constexpr long kUsual = 32L << 20;
  long bytes = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  // A larger figure is the whole chip's, of which one core has only a part.
  return static_cast<std::size_t>(bytes > 0 ? std::min(bytes, kUsual) : kUsual);
}

}  // namespace

Host detect_host(int max_vector_bits) {
  const auto allows = [max_vector_bits](int bits) { return max_vector_bits == 0 || max_vector_bits >= bits; };
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  Host host{.cpu = llvm::sys::getHostCPUName().str(), .cache_bytes = last_cache_bytes()};
  const auto add_feature = [&host](llvm::StringRef name, bool on) {
    host.features.append(host.features.empty() ? "" : ",").append(on ? "+" : "-").append(name);
  };
  // Turning a feature on also turns on what it implies, so the absent ones must have the last word.
  for (const bool on : {true, false}) {
    for (const auto& feature : features) {
      if (feature.getValue() == on) add_feature(feature.getKey(), on);
    }
  }
  if (features.lookup("avx512f") && !allows(512)) add_feature("avx512f", false);
  if (features.lookup("avx") && !allows(256)) add_feature("avx", false);

  // Every AArch64 has NEON and FMA. LLVM lists them only where it can read /proc/cpuinfo.
  const bool is_aarch64 = llvm::Triple(llvm::sys::getProcessTriple()).isAArch64();
  host.has_fma = is_aarch64 || (features.lookup("fma") && allows(256));
  if (features.lookup("avx512f") && allows(512)) {
    host.has_avx512 = true;
    host.lanes = 8;
    host.registers = 32;
    host.masking = Host::Masking::Free;
  } else if (features.lookup("avx") && allows(256)) {
    host.lanes = 4;
    host.masking = Host::Masking::Slow;
  } else if (allows(128)) {
    host.lanes = 2;  // Every 64-bit x86 and Arm has these; elsewhere LLVM splits them.
    if (is_aarch64) host.registers = 32;
  }
  return host;
}

}  // namespace vecfuse::jit
