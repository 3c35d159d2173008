#pragma once

#include <optional>

#include "ir/math/op.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::ir {

/// An elementwise op's partial derivative in one operand: `scale * factor / divisor`, where `only_if` holds.
/// The parts stay apart so that each mode can apply them in the order that is cheapest and cannot overflow early.
struct Partial {
  double scale = 1;
  Value factor = 1;
  Value divisor = 1;
  std::optional<Value> only_if{};
  std::optional<Value> unless{};
  /// The slope can be a zero that must hide an infinity, or an infinity that a zero must hide.
  bool guards = false;
  /// The op can make a finite result of an infinite operand. Its slope is then 0, and must hide the operand's own.
  bool saturates = false;
  /// It is infinite at some ordinary operands, such as 0.
  bool has_pole = false;
};

/// One application of an elementwise op.
struct Application {
  Op op;
  Value a, b, c;
  Value result;
};

/// The one rule that serves both modes. Empty where the slope is always 0.
std::optional<Partial> partial(const Application& application, std::size_t operand);

}  // namespace vecfuse::ir
