#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/vector/dense.hpp"
#include "ir/vector/graph.hpp"
#include "ir/vector/host_call.hpp"
#include "vecfuse/recurrences.hpp"

// A routine is what an External node calls. It reads and writes whole buffers, and nothing fuses across it.
namespace vecfuse::ir {

using Values = std::vector<Value>;
/// Nothing for a scalar.
using Length = std::optional<Size>;

/// The operands are the initial states, the sequences and the invariants, and the body has an input for each. Its
/// outputs are the next states and then any others. The results are the last states, and the others of each step.
struct Scan {
  SizeId steps;  ///< In the body's table.
  std::size_t states;
  std::size_t sequences;
  bool backwards;  ///< The last rows come first. The results are still in the order of the rows.
};

/// The operands are the first time, the initial state and the invariants, for which the body has inputs, and last the
/// times. The body's output is the state's rate. Each result is one part of the state, at each time.
struct Ode {
  Size times;
  std::vector<Length> parts;
  OdeOptions options;
};

struct Routine {
  std::string name;  ///< As its user wrote it.
  std::vector<Length> results;
  std::variant<Dense, Scan, Ode, HostCall> work;
  std::optional<Program> body{};  ///< It has its own tables of sizes and routines.
};

/// Gives the results. An operand may be a scalar, which the routine gets in memory.
Values call(Graph& graph, Routine routine, std::span<const Value> operands);

/// These two take an External node.
inline const Routine& routine_of(const Signature& signature, const Node& node) {
  return *signature.routines[node.routine()];
}
std::vector<NodeId> operands_of(const Program& program, const Node& node);

SizeId size_id(Graph& graph, const Length& length);
Length length_of(const Signature& signature, SizeId size);

/// Replaces the body of each External node that has one by `change(routine, node)`.
Program map_bodies(Program program, const std::function<Program(const Routine&, const Node&)>& change);
/// Applies a pass to all bodies, however deep, and then to the program.
Program in_bodies_too(Program program, const std::function<Program(Program)>& pass);

}  // namespace vecfuse::ir
