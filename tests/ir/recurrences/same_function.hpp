#pragma once

#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {

/// Compares a program with a reference that has no routine, in all five modes. Their first outputs are scalars.
inline void check_same_function(const Program& program, const Program& reference, const Data& data, double tolerance,
                                const std::vector<Options>& strategies = cpu_strategies()) {
  const Model plain = Compiled(reference, {Strategy::Arena}).bind(data);
  Caller expected(plain);
  Random random(plain.dimension());
  const Vector x = random.vector(plain.dimension(), -0.9, 0.9);
  const Vector direction = random.vector(plain.dimension(), -1, 1);
  const std::size_t last = plain.outputs().size() - 1;
  const Vector cotangent = random.vector(plain.outputs()[last].size, -1, 1);
  for (Options options : strategies) {
    options.rewrite_data = true;
    CAPTURE(describe(options));
    const Model model = Compiled(program, options).bind(data);
    REQUIRE(model.outputs()[last].shape == plain.outputs()[last].shape);
    Caller caller(model);
    CHECK(discrepancy(caller.value(x, last), expected.value(x, last), tolerance) == "");
    CHECK(discrepancy(caller.gradient(x), expected.gradient(x), tolerance) == "");
    CHECK(discrepancy(caller.jvp(x, direction, last), expected.jvp(x, direction, last), tolerance) == "");
    CHECK(discrepancy(caller.vjp(x, cotangent, last), expected.vjp(x, cotangent, last), tolerance) == "");
    CHECK(discrepancy(caller.hvp(x, direction), expected.hvp(x, direction), tolerance) == "");
  }
  // Its text means the same.
  CHECK(discrepancy(on_arena(parse(program.to_text()), data).value(x, last), expected.value(x, last), tolerance) == "");
}

}  // namespace vecfuse::test
