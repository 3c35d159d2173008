#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/state.hpp"
#include "ir/lower/program.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {

inline Options fastest() { return {cpu_strategies().back().strategy}; }

/// What bind does to the objective, as `explain` says it but without the lines. `none` if it stays as it is.
inline std::string rewrites_of(const Program& program, const Data& data, const Options& options = {Strategy::Loops}) {
  const auto compiled = std::make_shared<const api::CompiledProgram>(program, options);
  const api::ModelState model(compiled, data, {});
  const api::DataSet& chosen = model.specialise(Mode::Value, 0).data;
  std::vector<std::string> notes = chosen.notes;
  for (std::string& note : notes) note.erase(0, note.find(": ") + 2);
  return chosen.rewritten ? fmt::format("{}", fmt::join(notes, "; ")) : "none";
}

/// Every mode at `x` against `arena`, which rewrites nothing.
inline void check_every_mode(const Program& program, const Data& data, const Options& options, const Vector& x,
                             double tolerance = 1e-12) {
  CAPTURE(describe(options));
  Caller arena = on_arena(program, data);
  Caller caller(Compiled(program, options).bind(data));
  const Vector direction = Random(7).vector(x.size(), -1, 1);
  CHECK(discrepancy(caller.value(x), arena.value(x), tolerance) == "");
  CHECK(discrepancy(caller.gradient(x), arena.gradient(x), tolerance) == "");
  CHECK(discrepancy(caller.jvp(x, direction), arena.jvp(x, direction), 100 * tolerance) == "");  // A sum that cancels.
  CHECK(discrepancy(caller.vjp(x, {-3}), arena.vjp(x, {-3}), tolerance) == "");
  CHECK(discrepancy(caller.hvp(x, direction), arena.hvp(x, direction), tolerance) == "");
}

inline Vector seeded_point(const Program& program, const Data& data, std::uint64_t seed = 1) {
  return Random(seed).vector(Compiled(program, {Strategy::Arena}).bind(data).dimension(), -0.5, 0.5);
}

}  // namespace vecfuse::test
