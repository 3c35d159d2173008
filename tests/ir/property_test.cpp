#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/properties.hpp"

namespace vecfuse::test {
namespace {

TEST_CASE("every strategy falls on the same side of a tie as the program as written") {
  for (const Options& options : cpu_strategies()) {
    for (std::uint64_t seed = 0; seed < 180; ++seed) check_ties(options, seed, seed >= 45);
  }
}

TEST_CASE("every strategy is right at every scale at which the terms are ordinary") {
  constexpr int kPrograms = 45;
  for (const Options& options : cpu_strategies()) {
    int compared = 0;
    for (std::uint64_t seed = 0; seed < kPrograms; ++seed) compared += check_scales(options, seed);
    CHECK(compared > 20 * kPrograms);
  }
}

}  // namespace
}  // namespace vecfuse::test
