#include "ir/specialise/rewrites/constant_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ir/passes/passes.hpp"
#include "ir/specialise/rewrites/bound_data.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// By node: whether it may be NaN in some rows to no harm, since a mask or a choice of rows stands in each of its uses.
std::vector<bool> find_masked(const Program& program) {
  std::vector<bool> masked(program.nodes.size(), true);
  for (NodeId id = program.node_count(); id-- > 0;) {
    const Node& node = program[id];
    const bool masks = node.op == Op::Select || node.op == Op::GuardedMul || node.op == Op::GuardedDiv ||
                       node.op == Op::Xlogy || node.op == Op::Gather || node.op == Op::Slice;
    const bool passes_mask = masked[id] && !node.is_scalar() && !maps_rows(node.op);
    for (const NodeId operand : node.operands()) masked[operand] = masked[operand] && (masks || passes_mask);
  }
  return masked;
}

class ConstantFolding {
 public:
  ConstantFolding(BoundProgram& bound, const Backend& interpreter)
      : program_(bound.program),
        needs_(exactness_needed(program_)),
        masked_(find_masked(program_)),
        rewriter_(program_),
        graph_(rewriter_.graph()),
        data_(graph_, bound, interpreter) {}

  Program run() {
    rewriter_.run([this](NodeId id) {
      const std::optional<Value> folded = fold(id);
      return folded ? *folded : rewriter_.copy(id);
    });
    Value result = rewriter_[program_.outputs.front().node];
    for (const Value factor : cancelled_) result = assume_finite(result, sum(factor));
    graph_.output(program_.outputs.front().name, result);
    return graph_.finish();
  }

 private:
  std::optional<Value> fold(NodeId id) {
    const Node& node = program_[id];
    const Value a = rewriter_.operand(node, 0);
    const Value b = rewriter_.operand(node, 1);
    if (node.op == Op::Input) return node.varies ? std::nullopt : fold_input(node);
    if (node.op == Op::AssumeAtBind && program_[node.args[2]].op == Op::Sum && is_true(a)) {
      const SizeId rows = program_[program_[node.args[2]].args[0]].size;
      data_.note(fmt::format("a sum over {} rows became a few sums of data", with_commas(data_.length(rows))));
      return b;
    }
    if (node.op == Op::Select) return fold_select(a, b, rewriter_.operand(node, 2));
    if (needs_[id] != Exactness::Free || !node.varies) return std::nullopt;  // What follows may change a zero's sign.
    switch (node.op) {
      case Op::Add:
      case Op::Mul: {
        const auto is_literal = [this](NodeId operand) { return program_[operand].op == Op::Constant; };
        if (std::ranges::any_of(node.operands(), is_literal) || (!is_zero(a) && !is_zero(b))) return std::nullopt;
        const Value other = is_zero(a) ? b : a;
        if (node.op == Op::Add) return other;
        const Node factor = graph_.node(other);
        const bool differs_by_row = !factor.is_scalar() && factor.op != Op::Broadcast;
        return masked_[id] && differs_by_row ? std::nullopt : std::optional(cancel(other));
      }
      case Op::MatVec:
      case Op::VecMat: {
        const std::span entries(data_.block(b).data(), data_.block(b).bytes() / sizeof(double));
        const bool vanishes = is_zero(a) ? std::ranges::all_of(entries, [](double x) { return std::isfinite(x); })
                                         : std::ranges::all_of(entries, [](double x) { return x == 0; });
        return vanishes ? std::optional(cancel(a)) : std::nullopt;
      }
      default: return std::nullopt;
    }
  }

  std::optional<Value> fold_input(const Node& node) {
    const Input& input = program_.inputs[node.input()];
    if (node.is_scalar() || input.role == Input::Role::Index || input.role == Input::Role::Matrix) return std::nullopt;
    const Value vector = graph_.input(node.input());
    const std::span<const double> numbers = data_.numbers(vector);
    if (numbers.empty() || std::ranges::any_of(numbers, [&](double x) { return bits(x) != bits(numbers[0]); }))
      return std::nullopt;
    if (input.role == Input::Role::Data) data_.note(fmt::format("'{}' is {} in every row", input.name, numbers[0]));
    // Any other number would make the code depend on the data for no gain.
    if (bits(numbers[0]) == bits(0) || numbers[0] == 1) return numbers[0];
    return data_.add_numbers(input.name, kScalar, [&](std::size_t) { return numbers[0]; }, vector);
  }

  std::optional<Value> fold_select(Value condition, Value if_true, Value if_false) {
    const bool holds = is_true(condition);
    if (!holds && !is_zero(condition)) return std::nullopt;
    if (graph_.node(holds ? if_false : if_true).varies)
      data_.note(holds ? "a condition holds in every row" : "a condition holds in no row");
    return holds ? if_true : if_false;
  }

  /// The product of a factor with 0, unless that is NaN.
  Value cancel(Value factor) {
    data_.note("a factor is 0 in every row");
    cancelled_.push_back(factor);
    return 0;
  }

  bool is_true(Value value) {
    return everywhere(value, [](double x) { return x != 0; });
  }

  bool is_zero(Value value) {
    return everywhere(value, [](double x) { return x == 0; });
  }

  /// Only of what takes no work to find out.
  bool everywhere(Value value, auto holds) {
    Node node = graph_.node(value);
    if (node.op == Op::Broadcast) node = graph_.node(value = graph_.value(node.args[0]));
    if (node.op == Op::Constant) return holds(node.constant());
    const Node source = node.op == Op::Slice ? graph_.program()[node.args[0]] : node;
    return source.op == Op::Input && !source.varies && data_.length(node.size) > 0 &&
           std::ranges::all_of(data_.numbers(value), holds);
  }

  const Program& program_;
  std::vector<Exactness> needs_;
  std::vector<bool> masked_;
  Rewriter rewriter_;
  Graph& graph_;
  BoundData data_;
  std::vector<Value> cancelled_;
};

}  // namespace

void fold_constant_data(BoundProgram& bound, const Backend& interpreter) {
  bound.program = ConstantFolding(bound, interpreter).run();
}

}  // namespace vecfuse::ir
