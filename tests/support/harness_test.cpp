#include "tests/support/harness.hpp"

#include <cmath>

#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

TEST_CASE("an unwritten entry equals nothing, even once it has been added to") {
  const Vector nan{std::nan("")};
  CHECK(discrepancy(nan, nan, 0) == "");
  for (const Vector& entry : {unwritten(1), moved(unwritten(1), {1}, 1), Vector{-kUnwritten}}) {
    CHECK(discrepancy(entry, nan, 1) == "entry 0 was not written");
    CHECK(discrepancy(entry, entry, 1) == "entry 0 was not written");
    CHECK_FALSE(is_same(entry[0], nan[0]));
    CHECK_THROWS_WITH(written(entry), ContainsSubstring("not written"));
  }
}

}  // namespace
}  // namespace vecfuse::test
