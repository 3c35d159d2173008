#include "opencl-backend/codegen/syntax.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "ir/plan/backend.hpp"

namespace vecfuse::opencl {
namespace {

using ir::Op;

constexpr std::string_view kFunctions = R"(
// The rows of one of `parts` work-items.
long first_row(long part) { return CONTIGUOUS ? part * RUN : part; }
long end_row(long part, long rows) { return CONTIGUOUS ? min(part * RUN + RUN, rows) : rows; }
long row_step(long parts) { return CONTIGUOUS ? 1 : parts; }

// Where a row of a matrix starts. Its columns are PANEL apart.
long matrix_row(long row, long columns) { return (row & -PANEL) * columns + (row & (PANEL - 1)); }

real combine(int is_maximum, real a, real b) { return is_maximum ? (a != a || a > b ? a : b) : a + b; }

real reduce_lanes(int is_maximum, reals x) {
  real lanes[LANES];
  STORE(x, lanes);
  real total = lanes[0];
  for (int k = 1; k < LANES; ++k) total = combine(is_maximum, total, lanes[k]);
  return total;
}

// A tree in a fixed order, for a work-group of any size. The result is the first work-item's.
real reduce_group(int is_maximum, real x, __local real* slots) {
  const int item = get_local_id(0);
  slots[item] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int left = get_local_size(0); left > 1; left = (left + 1) / 2) {
    const int other = item + (left + 1) / 2;
    if (other < left) slots[item] = combine(is_maximum, slots[item], slots[other]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return slots[item];
}
)";

/// What ir/math/evaluate.hpp says of each op, with {0} for the type and {1} to {3} for the operands. On vectors a
/// comparison gives a mask and `?:` works lane by lane, so one spelling serves both. An op that is not listed is the
/// built-in function of its name, unless special.hpp has replaced it.
std::string pattern(Op op) {
  switch (op) {
    case Op::Copy: return "{1}";
    case Op::Neg: return "-{1}";
    case Op::Abs: return "fabs({1})";
    case Op::Add: return "{1} + {2}";
    case Op::Sub: return "{1} - {2}";
    case Op::Mul: return "{1} * {2}";
    case Op::Div: return "{1} / {2}";
    case Op::GuardedMul: return "({1} != ({0})0) & ({2} != ({0})0) ? {1} * {2} : ({0})0";
    case Op::GuardedDiv: return "({1} != ({0})0) & (fabs({2}) != ({0})INFINITY) ? {1} / {2} : ({0})0";
    case Op::Min: return "({1} != {1}) | ({1} < {2}) ? {1} : {2}";
    case Op::Max: return "({1} != {1}) | ({1} > {2}) ? {1} : {2}";
    case Op::Less: return "{1} < {2} ? ({0})1 : ({0})0";
    case Op::LessEqual: return "{1} <= {2} ? ({0})1 : ({0})0";
    case Op::Equal: return "{1} == {2} ? ({0})1 : ({0})0";
    case Op::NotEqual: return "{1} != {2} ? ({0})1 : ({0})0";
    case Op::Select: return "{1} != ({0})0 ? {2} : {3}";
    case Op::MulAdd: return "fma({1}, {2}, {3})";
    case Op::MulSub: return "fma({1}, {2}, -{3})";
    case Op::NegMulAdd: return "fma(-{1}, {2}, {3})";
    case Op::NegMulDiv: return "-({1} * {2}) / {3}";
    case Op::ExpNonPositive: return "exp({1})";
    case Op::Log1pUnit: return "log1p({1})";
    case Op::LogLess: return "log({1} * exp(-{2}))";
    case Op::LogIncomplete:
    case Op::LogIncompleteSlope:
    case Op::LogIncompleteCurvature: return std::string(ir::info(op).name) + "_{0}({1}, {2}, {3})";
    default: return std::string(ir::info(op).name) + (ir::info(op).arity == 1 ? "({1})" : "({1}, {2})");
  }
}

std::string typed_literal(auto number, std::string_view suffix) {
  const std::string_view sign = std::signbit(number) ? "-" : "";
  if (std::isnan(number)) return "NAN";
  if (std::isinf(number)) return fmt::format("{}INFINITY", sign);
  // Not through printf's %a, which writes the locale's decimal point.
  std::array<char, 32> digits{};
  char* const end =
      std::to_chars(digits.data(), digits.data() + digits.size(), std::abs(number), std::chars_format::hex).ptr;
  return fmt::format("{}0x{}{}", sign, std::string_view(digits.data(), end), suffix);
}

}  // namespace

std::string prelude(const Style& style) {
  std::string text = "#pragma OPENCL FP_CONTRACT OFF\n";
  if (style.precision == Precision::F64) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  text +=
      fmt::format("#define CONTIGUOUS {:d}\n#define RUN {}L\n#define PANEL {}L\n#define LANES {}\ntypedef {} real;\n",
                  style.contiguous, style.run(), ir::kPanelRows, style.lanes, style.name(Type::Real));
  if (style.lanes == 1) {
    text += "typedef real reals;\n#define LOAD(from) (*(from))\n#define STORE(x, to) (*(to) = (x))\n";
  } else {
    text += fmt::format(
        "typedef {0}{1} reals;\n#define LOAD(from) vload{1}(0, from)\n#define STORE(x, to) vstore{1}(x, 0, to)\n",
        style.name(Type::Real), style.lanes);
  }
  return text.append(kFunctions);
}

std::string literal(double number, Precision precision) {
  return precision == Precision::F64 ? typed_literal(number, "") : typed_literal(static_cast<float>(number), "f");
}

std::string identity_literal(Op reduction) {
  return ir::identity(reduction) == 0 ? "0" : literal(ir::identity(reduction), Precision::F32);
}

std::string expression(Op op, std::string_view type, std::string_view a, std::string_view b, std::string_view c) {
  return fmt::format(fmt::runtime(pattern(op)), type, a, b, c);
}

}  // namespace vecfuse::opencl
