#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vecfuse::ir {

/// What kind of work an op is, which decides how it is typed (verify.cpp) and scheduled (schedule.cpp).
enum class Category : std::uint8_t {
  Leaf,
  Arithmetic,  ///< Elementwise, a few instructions.
  Elementary,  ///< Elementwise, inline vector code from elementary.hpp.
  Library,     ///< Elementwise, a scalar call for each element.
  Compound,    ///< Elementwise, with slopes of its own; expanded after differentiation, so no back end sees it.
  Row,         ///< Gives one row at a time, from operands that it reads whole.
  Reduction,   ///< Takes one row at a time; the result is there when the loop ends.
  Scan,
  View,  ///< Names memory, and does no work.
};

// X(enumerator, name, arity, category)
#define VECFUSE_OPS(X)                                                                                         \
  X(Constant, "constant", 0, Leaf)                                                                             \
  X(Input, "input", 0, Leaf)                                                                                   \
  X(Count, "count", 0, Leaf) /* A size as a number. */                                                         \
  X(Copy, "copy", 1, Arithmetic)                                                                               \
  X(Neg, "neg", 1, Arithmetic)                                                                                 \
  X(Abs, "abs", 1, Arithmetic)                                                                                 \
  X(Sqrt, "sqrt", 1, Arithmetic)                                                                               \
  X(Add, "add", 2, Arithmetic)                                                                                 \
  X(Sub, "sub", 2, Arithmetic)                                                                                 \
  X(Mul, "mul", 2, Arithmetic)                                                                                 \
  X(Div, "div", 2, Arithmetic)                                                                                 \
  X(GuardedMul, "guarded_mul", 2, Arithmetic) /* 0 if either operand is 0. */                                  \
  X(GuardedDiv, "guarded_div", 2, Arithmetic) /* 0 if a is 0 or b is infinite. */                              \
  X(Min, "min", 2, Arithmetic)                                                                                 \
  X(Max, "max", 2, Arithmetic)                                                                                 \
  X(Less, "less", 2, Arithmetic)                                                                               \
  X(LessEqual, "less_equal", 2, Arithmetic)                                                                    \
  X(Equal, "equal", 2, Arithmetic)                                                                             \
  X(NotEqual, "not_equal", 2, Arithmetic)                                                                      \
  X(Select, "select", 3, Arithmetic)                                                                           \
  X(MulAdd, "mul_add", 3, Arithmetic)        /* a * b + c */                                                   \
  X(MulSub, "mul_sub", 3, Arithmetic)        /* a * b - c */                                                   \
  X(NegMulAdd, "neg_mul_add", 3, Arithmetic) /* c - a * b */                                                   \
  X(NegMulDiv, "neg_mul_div", 3, Arithmetic) /* -(a * b) / c, a divisor's slope in one pass. */                \
  X(Exp, "exp", 1, Elementary)                                                                                 \
  X(ExpNonPositive, "exp_non_positive", 1, Elementary) /* For x <= 0 or NaN only. */                           \
  X(Expm1, "expm1", 1, Elementary)                                                                             \
  X(Log, "log", 1, Elementary)                                                                                 \
  X(Log1p, "log1p", 1, Elementary)                                                                             \
  X(Log1pUnit, "log1p_unit", 1, Elementary) /* For 0 <= x <= 1 or NaN only. */                                 \
  X(LogLess, "log_less", 2, Elementary)     /* log(a) - b, to 2e-18 if b is near. */                           \
  X(Sin, "sin", 1, Library)                                                                                    \
  X(Cos, "cos", 1, Library)                                                                                    \
  X(Tan, "tan", 1, Library)                                                                                    \
  X(Atan, "atan", 1, Library)                                                                                  \
  X(Erf, "erf", 1, Library)                                                                                    \
  X(Erfc, "erfc", 1, Library)                                                                                  \
  X(Lgamma, "lgamma", 1, Library)                                                                              \
  X(Polygamma, "polygamma", 2, Library) /* (x, order); the order is a constant. */                             \
  X(Lbeta, "lbeta", 2, Library)                                                                                \
  X(Pow, "pow", 2, Library)                                                                                    \
  X(Call, "call", 2, Library)                       /* The Elementary op numbered b of a, by the C library. */ \
  X(AssumeFinite, "assume_finite", 2, Compound)     /* a, in a call where b is finite. */                      \
  X(AssumeModerate, "assume_moderate", 2, Compound) /* a, in a call where |b| < kModerate. */                  \
  X(StopGradient, "stop_gradient", 1, Compound)                                                                \
  X(AddTerm, "add_term", 2, Compound)            /* a + b, where a sum may take the two apart. */              \
  X(WithPartial, "with_partial", 3, Compound)    /* a, with the slope c in b besides. */                       \
  X(AssumeAtBind, "assume_at_bind", 3, Compound) /* c, or b if bind finds that a holds. */                     \
  X(Tanh, "tanh", 1, Compound)                                                                                 \
  X(Logistic, "logistic", 1, Compound)                                                                         \
  X(Softplus, "softplus", 1, Compound)                                                                         \
  X(Logit, "logit", 1, Compound)                                                                               \
  X(Log1mexp, "log1mexp", 1, Compound)                                                                         \
  X(LogAddExp, "logaddexp", 2, Compound)                                                                       \
  X(Xlogy, "xlogy", 2, Compound)                                                                               \
  X(Broadcast, "broadcast", 1, Row)                                                                            \
  X(Gather, "gather", 2, Row)  /* (v, index) */                                                                \
  X(MatVec, "mat_vec", 2, Row) /* (v, matrix): matrix @ v */                                                   \
  X(Sum, "sum", 1, Reduction)                                                                                  \
  X(Dot, "dot", 2, Reduction)                                                                                  \
  X(Maximum, "maximum", 1, Reduction)                                                                          \
  X(ScatterAdd, "scatter_add", 2, Reduction) /* (v, index) */                                                  \
  X(VecMat, "vec_mat", 2, Reduction)         /* (v, matrix): v @ matrix */                                     \
  X(Cumsum, "cumsum", 1, Scan)                                                                                 \
  X(ReverseCumsum, "reverse_cumsum", 1, Scan)                                                                  \
  X(Slice, "slice", 1, View) /* With a scalar type, one element. */                                            \
  X(Concat, "concat", 2, View)

enum class Op : std::uint8_t {
#define VECFUSE_ENUMERATOR(op, name, arity, category) op,
  VECFUSE_OPS(VECFUSE_ENUMERATOR)
#undef VECFUSE_ENUMERATOR
};

struct OpInfo {
  std::string_view name;
  std::size_t arity;
  Category category;
};

inline constexpr std::array kOps{
#define VECFUSE_ROW(op, name, arity, category) OpInfo{name, arity, Category::category},
    VECFUSE_OPS(VECFUSE_ROW)
#undef VECFUSE_ROW
};

constexpr const OpInfo& info(Op op) { return kOps[static_cast<std::size_t>(op)]; }
constexpr Category category(Op op) { return info(op).category; }
constexpr bool is_elementwise(Op op) {
  return category(op) >= Category::Arithmetic && category(op) <= Category::Compound;
}
/// An elementwise op that back ends run.
constexpr bool is_primitive(Op op) { return is_elementwise(op) && category(op) != Category::Compound; }
/// Its second operand is an index or a matrix.
constexpr bool maps_rows(Op op) {
  return op == Op::Gather || op == Op::ScatterAdd || op == Op::MatVec || op == Op::VecMat;
}

}  // namespace vecfuse::ir

// Case labels for the ops that an exhaustive switch over elementwise work has no business with.
// clang-format off
#define VECFUSE_STRUCTURAL_CASES                                                                                \
  case Op::Constant: case Op::Input: case Op::Count: case Op::Broadcast: case Op::Gather: case Op::MatVec:      \
  case Op::Sum: case Op::Dot: case Op::Maximum: case Op::ScatterAdd: case Op::VecMat: case Op::Cumsum:          \
  case Op::ReverseCumsum: case Op::Slice: case Op::Concat
#define VECFUSE_COMPOUND_CASES                                                                                  \
  case Op::StopGradient: case Op::AddTerm: case Op::Tanh: case Op::Logistic: case Op::Softplus: case Op::Logit: \
  case Op::Log1mexp: case Op::LogAddExp: case Op::Xlogy: case Op::WithPartial: case Op::AssumeAtBind:                     \
  case Op::AssumeFinite: case Op::AssumeModerate
// clang-format on
