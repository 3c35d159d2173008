// A libFuzzer target. The build names its function as VECFUSE_EXERCISE.

#include <cstddef>
#include <cstdint>

#include "tests/fuzz/exercise.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  vecfuse::test::VECFUSE_EXERCISE({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
