#pragma once

#include <cstddef>
#include <string>

namespace vecfuse::jit {

/// The CPU that code is made for.
struct Host {
  std::string cpu;
  std::string features;  ///< In LLVM's notation.
  int lanes = 1;         ///< Doubles in a vector register.
  int registers = 16;
  bool has_avx512 = false;
  bool has_fma = false;
  std::size_t cache_bytes = 0;  ///< Of the last level.
  /// How the last, partial vector of a loop can be loaded and stored.
  enum class Masking { None, Slow, Free } masking = Masking::None;
};

/// This machine, without the instruction sets whose vectors are wider than the limit (0 for none).
Host detect_host(int max_vector_bits);

}  // namespace vecfuse::jit
