#include "ir/vector/fold.hpp"

#include <algorithm>
#include <cmath>

#include "ir/math/scalar.hpp"
#include "ir/vector/expand.hpp"

namespace vecfuse::ir {
namespace {

using Operands = std::array<Value, 3>;

bool is_exactly(Value value, double number) {
  const auto constant = constant_of(value);
  return constant && std::bit_cast<std::uint64_t>(*constant) == std::bit_cast<std::uint64_t>(number);
}

bool is_finite_nonzero(Value value) {
  const auto constant = constant_of(value);
  return constant && std::isfinite(*constant) && *constant != 0;
}

/// `x`, if the value is `op(x)`.
std::optional<Value> operand_of(Graph& graph, Op op, Value value) {
  const Node node = graph.node(value);
  return node.op == op ? std::optional(graph.value(node.args[0])) : std::nullopt;
}

/// Signs move outwards, where additions absorb them, or onto a scalar, which takes them out of the loop.
std::optional<Value> fold_signs_of_product(Graph& graph, Op op, Value a, Value b) {
  const auto minus_a = operand_of(graph, Op::Neg, a);
  const auto minus_b = operand_of(graph, Op::Neg, b);
  if (minus_a && minus_b) return apply(op, *minus_a, *minus_b);
  const auto takes_sign = [](Value other, Value negated) {
    return constant_of(other) || (size_of(other) == kScalar && size_of(negated) != kScalar);
  };
  const auto stays = [](Value negated, Value other) {
    return size_of(negated) == kScalar && size_of(other) != kScalar;
  };
  if (minus_a && !stays(a, b)) return takes_sign(b, a) ? apply(op, *minus_a, -b) : -apply(op, *minus_a, b);
  if (minus_b && !stays(b, a)) return takes_sign(a, b) ? apply(op, -a, *minus_b) : -apply(op, a, *minus_b);
  return std::nullopt;
}

/// Up to the fifth power, the rounding of the multiplications stays within pow's bound.
std::optional<Value> fold_power(Value base, Value exponent, Exactness exactness) {
  const auto power = constant_of(exponent);
  if (power == 0) return Value(1);
  if (power == 1) return base;
  if (power == 2) return base * base;
  if (power == -1) return 1 / base;
  // The rest round more than once. A user's power waits until it is known what it feeds.
  if (exactness == Exactness::Edges || exactness == Exactness::Library) return std::nullopt;
  if (power == 3) return base * base * base;
  if (power == 4) return (base * base) * (base * base);
  if (power == 5) return (base * base) * (base * base) * base;
  if (power == -2) return (1 / base) * (1 / base);
  return std::nullopt;
}

/// Commutative ops come here with a constant operand second. The result may be a scalar that stands for a vector.
std::optional<Value> fold_identity(Graph& graph, Op op, const Operands& operands) {
  const auto& [a, b, c] = operands;
  switch (op) {
    case Op::Neg: return operand_of(graph, Op::Neg, a);
    case Op::Abs:
      if (const auto x = operand_of(graph, Op::Neg, a)) return abs(*x);
      return operand_of(graph, Op::Abs, a) ? std::optional(a) : std::nullopt;
    case Op::Add:
      if (const auto x = operand_of(graph, Op::Neg, b)) return a - *x;
      if (const auto x = operand_of(graph, Op::Neg, a)) return b - *x;
      return std::nullopt;
    case Op::Sub:
      if (is_exactly(b, 0)) return a;
      if (const auto x = operand_of(graph, Op::Neg, b)) return a + *x;
      return std::nullopt;
    case Op::AddTerm:
      if (constant_of(b) == 0) return a;
      return constant_of(a) == 0 ? std::optional(b) : std::nullopt;
    case Op::WithPartial: return graph.node(b).varies ? std::nullopt : std::optional(a);
    case Op::Div:
      if (const auto divisor = constant_of(b)) {
        int exponent = 0;
        if (std::abs(std::frexp(*divisor, &exponent)) == 0.5 && std::isnormal(1 / *divisor)) return a * (1 / *divisor);
      }
      return fold_signs_of_product(graph, op, a, b);
    case Op::Mul:
      if (is_exactly(b, 1)) return a;
      if (is_exactly(b, -1)) return -a;
      return fold_signs_of_product(graph, op, a, b);
    case Op::GuardedMul:
      if (constant_of(b) == 0) return Value(0);
      return is_finite_nonzero(b) ? std::optional(a * b) : std::nullopt;
    case Op::GuardedDiv:
      if (constant_of(a) == 0) return Value(0);
      return is_finite_nonzero(a) || is_finite_nonzero(b) ? std::optional(a / b) : std::nullopt;
    case Op::AssumeAtBind:
      if (graph.node(a).varies) return c;
      [[fallthrough]];
    case Op::Select:
      if (const auto condition = constant_of(a)) return *condition != 0 ? b : c;
      return identical(b, c) ? std::optional(b) : std::nullopt;
    case Op::Pow: return fold_power(a, b, graph.exactness);
    case Op::AssumeFinite: return std::isfinite(constant_of(b).value_or(NAN)) ? std::optional(a) : std::nullopt;
    case Op::AssumeModerate:
      return std::abs(constant_of(b).value_or(NAN)) < kModerate ? std::optional(a) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<double> fold_constants(Op op, const Operands& operands) {
  std::array<double, 3> numbers{};
  for (std::size_t k = 0; k < info(op).arity; ++k) {
    const auto constant = constant_of(operands[k]);
    if (!constant) return std::nullopt;
    numbers[k] = *constant;
  }
  if (category(op) == Category::Compound) return constant_of(expansion(op, numbers[0], numbers[1], numbers[2]));
  return evaluate_scalar(op, numbers[0], numbers[1], numbers[2]);
}

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::GuardedMul || op == Op::Equal || op == Op::NotEqual;
}

}  // namespace

std::optional<double> constant_of(Value value) { return Graph::constant_of(value); }

Value apply(Op op, Value a, Value b, Value c) {
  Operands operands{a, b, c};
  Graph* graph = Graph::of({a, b, c});
  if (!is_elementwise(op)) {
    if (size_of(a) == kScalar) return a;
    return make(*graph, {.op = op, .size = category(op) == Category::Reduction ? kScalar : size_of(a)}, a);
  }
  if (graph == nullptr) return *fold_constants(op, operands);

  // An elementwise op takes scalars as they are, so broadcasts move outwards and scalar work leaves the loop.
  SizeId size = kScalar;
  Node node{.op = op};
  for (Value& operand : std::span(operands).first(info(op).arity)) {
    size = std::max(size, size_of(operand));
    operand = operand_of(*graph, Op::Broadcast, operand).value_or(operand);
    node.size = std::max(node.size, size_of(operand));
  }
  // An assumption that is sure to fail must stay, so that it does.
  const bool assumes = op == Op::AssumeFinite || op == Op::AssumeModerate;
  if (const auto number = assumes ? std::nullopt : fold_constants(op, operands))
    return broadcast(*graph, graph->constant(*number), size);

  const auto rank = [graph](Value value) { return std::pair(constant_of(value).has_value(), graph->id(value)); };
  if (commutes(op) && rank(operands[0]) > rank(operands[1])) std::swap(operands[0], operands[1]);
  if (const auto folded = fold_identity(*graph, op, operands)) return broadcast(*graph, *folded, size);

  for (std::size_t k = 0; k < info(op).arity; ++k) node.args[k] = graph->id(operands[k]);
  return broadcast(*graph, graph->intern(node), size);
}

Value broadcast(Graph& graph, Value value, SizeId size) {
  const NodeId id = graph.id(value);
  if (size_of(value) == size) return graph.value(id);
  return graph.intern({.op = Op::Broadcast, .size = size, .args = {id}});
}

Value slice_at(Value vector, const Size& offset, SizeId size) {
  Graph& graph = *Graph::of({vector});
  const Program& program = graph.program();
  NodeId source = graph.id(vector);
  Size begin = offset;
  // Look through views for as long as it is known, without data, where the range lies.
  for (;;) {
    const Node node = program[source];
    if (node.is_scalar()) return broadcast(graph, graph.value(source), size);
    if (node.size == size && begin == Size(0)) return graph.value(source);
    if (node.op == Op::Broadcast) {
      source = node.args[0];
    } else if (node.op == Op::Slice) {
      begin = begin + program.sizes[node.offset()];
      source = node.args[0];
    } else if (node.op == Op::Concat) {
      const Size& split = program.sizes[program[node.args[0]].size];
      if (never_negative(split - begin - program.sizes[size])) {
        source = node.args[0];
      } else if (never_negative(begin - split)) {
        begin = begin - split;
        source = node.args[1];
      } else {
        break;
      }
    } else {
      break;
    }
  }
  return graph.intern({.op = Op::Slice, .size = size, .args = {source}, .payload = graph.size_id(begin)});
}

Value join(Graph& graph, std::span<const Value> parts) {
  if (parts.size() == 1) return graph.value(graph.id(parts[0]));
  const Value left = join(graph, parts.first(parts.size() / 2));
  const Value right = join(graph, parts.subspan(parts.size() / 2));
  const SizeTable& sizes = graph.program().sizes;
  return make(graph, {.op = Op::Concat, .size = graph.size_id(sizes[size_of(left)] + sizes[size_of(right)])}, left,
              right);
}

Value make(Graph& graph, const Node& like, Value a, Value b, Value c) {
  if (is_elementwise(like.op)) return broadcast(graph, apply(like.op, a, b, c), like.size);
  const auto repeated = [&graph](Value value) { return operand_of(graph, Op::Broadcast, value); };
  switch (like.op) {
    case Op::Broadcast: return broadcast(graph, a, like.size);
    case Op::Slice: return slice_at(a, Size(graph.program().sizes[like.offset()]), like.size);
    case Op::Gather:
      if (const auto scalar = repeated(a)) return broadcast(graph, *scalar, like.size);
      break;
    case Op::Concat:
      if (const Value scalar = repeated(a).value_or(a);
          size_of(scalar) == kScalar && identical(scalar, repeated(b).value_or(b))) {
        return broadcast(graph, scalar, like.size);
      }
      break;
    default: break;
  }
  Node node{.op = like.op, .size = like.size, .payload = like.payload};
  const Operands operands{a, b, c};
  for (std::size_t k = 0; k < info(node.op).arity; ++k) node.args[k] = graph.id(operands[k]);
  return graph.intern(node);
}

}  // namespace vecfuse::ir
