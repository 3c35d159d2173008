// Diagnosis on a device, and of a device.

#include "tests/opencl-backend/device.hpp"
#include "tests/opencl-backend/shim.hpp"
#include "tests/support/catch.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::test {
namespace {

TEST_CASE("probes and the search for an overflow see what the device computed", "[commands]") {
  Evaluation evaluation{parse("param a\nnext = a + 1\noutput f = exp(100 * next)"), {}, {0x1p-40}, on_device()};
  evaluation.options.precision = Precision::F32;
  CHECK(probe(evaluation, {"next"}).at(0).values == Vector{1});
  CHECK_THAT(find_non_finite(evaluation).value().text, ContainsSubstring("exp(100) is Inf"));
}

TEST_CASE("a cross-check names the operation that a device gets wrong", "[commands]") {
  const Evaluation evaluation{parse("param a[3]\nv = sin(a)\noutput v", "m.vf"), {}, {0, 1, 2}, on_device()};
  Shim shim;
  shim.edit_source = [](std::string& source) {
    for (auto at = source.find(" sin("); at != std::string::npos; at = source.find(" sin("))
      source.replace(at, 4, " tan");
  };
  const CrossCheck check = cross_check(evaluation);
  CHECK(!check.agrees);
  CHECK_THAT(check.text, ContainsSubstring("opencl  DIFFERS") && ContainsSubstring("m.vf:2:5: sin(1) is 0.84") &&
                             ContainsSubstring("on arena, but 1.557"));
}

TEST_CASE("a cross-check does not take a tie that is broken another way for rounding", "[commands]") {
  const Evaluation evaluation{parse("param a\noutput f = a\noutput tie = sin(a) == 0", "m.vf"), {}, {0}, on_device()};
  Shim shim;
  shim.edit_source = [](std::string& source) {
    for (auto at = source.find(" sin("); at != std::string::npos; at = source.find(" sin("))
      source.replace(at, 4, " cos");
  };
  CHECK_THAT(cross_check(evaluation).text, ContainsSubstring("opencl  DIFFERS: tie is 0"));
}

}  // namespace
}  // namespace vecfuse::test
