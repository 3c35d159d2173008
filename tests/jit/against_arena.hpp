#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "jit/tiling/subloops.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/chosen.hpp"

// `jit` against `arena`, which has none of its optimisations.
namespace vecfuse::test {

inline std::vector<Options> jit_configurations() {
  std::vector<Options> all = cpu_configurations();
  std::erase_if(all, [](const Options& options) { return options.strategy != Strategy::Jit; });
  return all;
}

inline std::vector<jit::LoopShape> loop_shapes(const ir::Plan& plan, const jit::Host& host) {
  std::vector<jit::LoopShape> shapes;
  for (const ir::Stage& stage : plan.stages) {
    if (stage.kind == ir::Stage::Kind::Loop) shapes.push_back(jit::shape_loop(plan, stage, host));
  }
  return shapes;
}

inline bool has_subloop(const ir::Plan& plan, const jit::Host& host, jit::Subloop::Kind kind) {
  return std::ranges::any_of(loop_shapes(plan, host), [kind](const jit::LoopShape& shape) {
    return std::ranges::count(shape.subloops, kind, &jit::Subloop::kind) > 0;
  });
}

/// Asserts, of the gradient's plan, that it has what is being tested.
using CheckApplied = std::function<void(const ir::Plan&, const jit::Host&)>;

/// The value and the gradient at each width and, at the CPU's own, a Hessian-vector product and the other outputs.
inline void check_against_arena(const std::string& text, const Data& data, const CheckApplied& check_applied) {
  const Program program = parse(text);
  Caller arena = on_arena(program, data);
  for (const Options& options : jit_configurations()) {
    const Model model = Compiled(program, options).bind(data);
    CAPTURE(text, describe(options), model.sizes().front().second);
    check_applied(chosen_plan(program, options, data), jit::detect_host(options.max_vector_bits));
    const Vector x = Random(model.dimension()).vector(model.dimension(), -0.5, 0.5);
    Vector gradient = unwritten(x.size());
    CHECK(discrepancy(Vector{Workspace(model).gradient(x, gradient)}, arena.value(x), 1e-12) == "");
    CHECK(discrepancy(gradient, arena.gradient(x), 1e-12) == "");
    if (options.max_vector_bits != 0) continue;
    Caller caller(model);
    CHECK(discrepancy(caller.hvp(x, x), arena.hvp(x, x), 1e-12) == "");
    for (std::size_t output = 1; output < model.outputs().size(); ++output) {
      CHECK(discrepancy(caller.value(x, output), arena.value(x, output), 1e-12) == "");
    }
  }
}

}  // namespace vecfuse::test
