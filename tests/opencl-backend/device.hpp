#pragma once

#include <cstdlib>
#include <string_view>

#include "tests/support/harness.hpp"

namespace vecfuse::test {

/// On the device that VECFUSE_TEST_DEVICE names, in the precision of VECFUSE_TEST_PRECISION; or else the defaults.
/// It keeps every row, so that a test of a kernel runs that kernel.
inline Options on_device() {
  const char* device = std::getenv("VECFUSE_TEST_DEVICE");
  const char* precision = std::getenv("VECFUSE_TEST_PRECISION");
  return {.strategy = Strategy::OpenCl,
          .device = device != nullptr ? device : "",
          .precision = precision != nullptr && std::string_view(precision) == "f32" ? Precision::F32 : Precision::F64,
          .rewrite_data = false};
}

/// For `discrepancy`.
inline double tolerance() { return on_device().precision == Precision::F64 ? 1e-12 : 1e-4; }

}  // namespace vecfuse::test
