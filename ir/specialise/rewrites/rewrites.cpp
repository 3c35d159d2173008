#include "ir/specialise/rewrites/rewrites.hpp"

#include <algorithm>
#include <new>
#include <tuple>

#include "ir/specialise/rewrites/constant_data.hpp"
#include "ir/specialise/rewrites/reductions.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// Roughly how many instructions a call takes for one element of a node.
double instructions(const Node& node, double columns) {
  if (node.op == Op::MatVec || node.op == Op::VecMat) return columns;
  const bool is_compound_function = category(node.op) == Category::Compound && !is_cheap(node.op) &&
                                    node.op != Op::AssumeFinite && node.op != Op::AssumeModerate;
  return info(is_compound_function ? Op::Log : node.op).instructions;
}

double cost(const BoundProgram& bound) {
  constexpr double kLanes = 4;
  const Program& program = bound.program;
  const auto length = [&](SizeId size) { return static_cast<double>(evaluate(program.sizes[size], bound.sizes)); };
  double total = 0;
  for (const Node& node : program.nodes) {
    if (!node.varies) continue;
    const double rows = length(accumulates(node.op) ? program[node.args[0]].size : node.size);
    const double columns = maps_rows(node.op) ? length(program.input_of(node.args[1]).extent) : 0;
    total += std::max(rows / kLanes, 1.0) * instructions(node, columns);
  }
  return total;
}

bool has_long_vectors(const BoundProgram& bound) {
  return std::ranges::any_of(bound.program.nodes, [&](const Node& node) {
    return node.varies && !node.is_scalar() &&
           evaluate(bound.program.sizes[node.size], bound.sizes) >= kFewestRowsToRewrite;
  });
}

/// Gives those inputs other roles, and so the work behind them another answer to whether it varies.
Program with_roles(Program program, const InputSet& inputs, auto role_of) {
  if (inputs.empty()) return program;
  for (const std::size_t k : inputs) program.inputs[k].role = role_of(k);
  Rewriter rewriter(program);
  rewriter.copy_all();
  return rewriter.finish();
}

}  // namespace

std::optional<BoundProgram> rewrite_with_data(const BoundProgram& original, const InputSet& changing,
                                              const Backend& interpreter) {
  // A smaller gain is not worth code of its own for each kind of data.
  constexpr double kMostCost = 0.95;
  const Program& program = original.program;
  if (!program[program.outputs.front().node].is_scalar() || !has_long_vectors(original)) return std::nullopt;
  // What may change is treated as a parameter is, which an index or a matrix cannot be.
  InputSet unknown;
  for (const Node& node : program.nodes) {
    if (node.op != Op::Input || !changing.contains(node.input())) continue;
    const Input::Role role = program.inputs[node.input()].role;
    if (role == Input::Role::Index || role == Input::Role::Matrix) return std::nullopt;
    unknown.insert(node.input());
  }
  BoundProgram bound = original;
  bound.program = with_roles(std::move(bound.program), unknown, [](std::size_t) { return Input::Role::Seed; });
  try {
    fold_constant_data(bound, interpreter);
    shorten_reductions(bound, interpreter);
  } catch (const std::bad_alloc&) {
    return std::nullopt;  // The program as it is may still fit.
  }
  bound.program = with_roles(std::move(bound.program), unknown, [&](std::size_t k) { return program.inputs[k].role; });
  if (cost(bound) > kMostCost * cost(original)) return std::nullopt;
  const InputSet read = inputs_read(bound.program);
  for (std::size_t k = original.inputs.size(); k < bound.inputs.size(); ++k) {
    if (!read.contains(k)) bound.inputs[k].reset();
  }
  return bound;
}

bool same_program(const Program& a, const Program& b) {
  const auto of_node = [](const Node& x) { return std::tie(x.op, x.exactness, x.size, x.args, x.payload); };
  const auto of_input = [](const Input& x) { return std::tie(x.name, x.role, x.size, x.extent); };
  bool is_same = a.sizes.count() == b.sizes.count() && a.outputs.front().node == b.outputs.front().node;
  for (SizeId size = 0; is_same && size < a.sizes.count(); ++size) is_same = a.sizes[size] == b.sizes[size];
  return is_same && std::ranges::equal(a.nodes, b.nodes, {}, of_node, of_node) &&
         std::ranges::equal(a.inputs, b.inputs, {}, of_input, of_input);
}

}  // namespace vecfuse::ir
