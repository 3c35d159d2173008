#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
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
  PrefixSum,
  External,  ///< Calls a routine on whole buffers. See ir/vector/routine.hpp.
  View,      ///< Names memory, and does no work.
};

/// What passes may rely on in an op, one bit each.
using Trait = unsigned;
inline constexpr Trait kNoEdges = 1;      ///< A function whose domain has no edge for rounding to cross.
inline constexpr Trait kSaturates = 2;    ///< It can make a finite result of an infinite operand.
inline constexpr Trait kNonNegative = 4;  ///< Whatever its operands are.
inline constexpr Trait kDivides = 8;      ///< Its portable code keeps a CPU's divider busy.
inline constexpr Trait kExactSign = 16;   ///< The sign of its result needs no more than the signs of its operands.
inline constexpr Trait kCompares = 32;    ///< It gives 1 or 0.

struct OpInfo {
  std::string_view name;
  std::size_t arity;
  Category category;
  int instructions;  ///< Roughly, for one vector of rows in a back end's loop.
  int latency;       ///< Roughly how long its result is waited for, in additions.
  Trait traits;
};

// X(enumerator, and then the fields of OpInfo)
#define VECFUSE_OPS(X)                                                                                            \
  X(Constant, "constant", 0, Leaf, 0, 0, 0)                                                                       \
  X(Input, "input", 0, Leaf, 0, 0, 0)                                                                             \
  X(Count, "count", 0, Leaf, 0, 0, kNonNegative) /* A size as a number. */                                        \
  X(Copy, "copy", 1, Arithmetic, 0, 1, 0)                                                                         \
  X(Neg, "neg", 1, Arithmetic, 1, 1, kExactSign)                                                                  \
  X(Abs, "abs", 1, Arithmetic, 1, 1, kNonNegative)                                                                \
  X(Sqrt, "sqrt", 1, Arithmetic, 4, 4, kNonNegative | kDivides)                                                   \
  X(Floor, "floor", 1, Arithmetic, 6, 1, 0)                                                                       \
  X(Add, "add", 2, Arithmetic, 1, 1, 0)                                                                           \
  X(Sub, "sub", 2, Arithmetic, 1, 1, 0)                                                                           \
  X(Mul, "mul", 2, Arithmetic, 1, 1, kExactSign)                                                                  \
  X(Div, "div", 2, Arithmetic, 4, 4, kDivides)                                                                    \
  X(GuardedMul, "guarded_mul", 2, Arithmetic, 4, 1, 0)        /* 0 if either operand is 0. */                     \
  X(GuardedDiv, "guarded_div", 2, Arithmetic, 4, 4, kDivides) /* 0 if a is 0 or b is infinite. */                 \
  X(Min, "min", 2, Arithmetic, 1, 1, kExactSign)                                                                  \
  X(Max, "max", 2, Arithmetic, 1, 1, kExactSign)                                                                  \
  X(Less, "less", 2, Arithmetic, 1, 1, kNonNegative | kCompares)                                                  \
  X(LessEqual, "less_equal", 2, Arithmetic, 1, 1, kNonNegative | kCompares)                                       \
  X(Equal, "equal", 2, Arithmetic, 1, 1, kNonNegative | kCompares)                                                \
  X(NotEqual, "not_equal", 2, Arithmetic, 1, 1, kNonNegative | kCompares)                                         \
  X(Select, "select", 3, Arithmetic, 1, 1, kExactSign)                                                            \
  X(MulAdd, "mul_add", 3, Arithmetic, 1, 1, 0)        /* a * b + c */                                             \
  X(MulSub, "mul_sub", 3, Arithmetic, 1, 1, 0)        /* a * b - c */                                             \
  X(NegMulAdd, "neg_mul_add", 3, Arithmetic, 1, 1, 0) /* c - a * b */                                             \
  X(NegMulDiv, "neg_mul_div", 3, Arithmetic, 1, 1, 0) /* -(a * b) / c, a divisor's slope in one pass. */          \
  X(Exp, "exp", 1, Elementary, 24, 15, kNoEdges | kSaturates | kNonNegative)                                      \
  X(ExpNonPositive, "exp_non_positive", 1, Elementary, 18, 15, kNoEdges) /* For x <= 0 or NaN only. */            \
  X(Expm1, "expm1", 1, Elementary, 24, 15, kNoEdges | kSaturates | kExactSign)                                    \
  X(Log, "log", 1, Elementary, 36, 15, kDivides)                                                                  \
  X(Log1p, "log1p", 1, Elementary, 36, 15, kDivides | kExactSign)                                                 \
  X(Log1pUnit, "log1p_unit", 1, Elementary, 18, 15, kNoEdges | kDivides) /* For 0 <= x <= 1 or NaN only. */       \
  X(LogLess, "log_less", 2, Elementary, 36, 15, kNoEdges | kDivides)     /* log(a) - b, to 2e-18 if b is near. */ \
  X(Log2, "log2", 1, Library, 36, 15, 0)                                                                          \
  X(Log10, "log10", 1, Library, 36, 15, 0)                                                                        \
  X(Sin, "sin", 1, Library, 36, 15, kNoEdges)                                                                     \
  X(Cos, "cos", 1, Library, 36, 15, kNoEdges)                                                                     \
  X(Tan, "tan", 1, Library, 36, 15, kNoEdges)                                                                     \
  X(Atan, "atan", 1, Library, 36, 15, kNoEdges | kSaturates)                                                      \
  X(Erf, "erf", 1, Library, 36, 15, kNoEdges | kSaturates)                                                        \
  X(Erfc, "erfc", 1, Library, 36, 15, kNoEdges | kSaturates | kNonNegative)                                       \
  X(Lgamma, "lgamma", 1, Library, 36, 15, 0)                                                                      \
  X(Polygamma, "polygamma", 2, Library, 36, 15, kSaturates) /* (x, order); the order is a constant. */            \
  X(Lbeta, "lbeta", 2, Library, 36, 15, 0)                                                                        \
  X(Pow, "pow", 2, Library, 36, 15, kExactSign)                                                                   \
  X(LogIncomplete, "log_incomplete", 3, Library, 2000, 500, kNoEdges) /* See special.hpp for these three. */      \
  X(LogIncompleteSlope, "log_incomplete_slope", 3, Library, 4000, 500, kNoEdges)                                  \
  X(LogIncompleteCurvature, "log_incomplete_curvature", 3, Library, 8000, 500, kNoEdges)                          \
  X(Call, "call", 3, Library, 36, 15, kNoEdges) /* libm's form of the Elementary op numbered b, at a and c. */    \
  X(AssumeFinite, "assume_finite", 2, Compound, 0, 15, kNoEdges)     /* a, in a call where b is finite. */        \
  X(AssumeModerate, "assume_moderate", 2, Compound, 0, 15, kNoEdges) /* a, where |b| < kModerate. */              \
  X(StopGradient, "stop_gradient", 1, Compound, 0, 1, kExactSign)                                                 \
  X(AddTerm, "add_term", 2, Compound, 0, 1, 0)                  /* a + b, where a sum may take the two apart. */  \
  X(WithPartial, "with_partial", 3, Compound, 0, 1, kExactSign) /* a, with the slope c in b besides. */           \
  X(AssumeAtBind, "assume_at_bind", 3, Compound, 0, 1, 0)       /* c, or b if bind finds that a holds. */         \
  X(Tanh, "tanh", 1, Compound, 0, 15, kNoEdges | kSaturates | kExactSign)                                         \
  X(Logistic, "logistic", 1, Compound, 0, 15, kNoEdges | kSaturates | kNonNegative)                               \
  X(Softplus, "softplus", 1, Compound, 0, 15, kNoEdges | kSaturates | kNonNegative)                               \
  X(Ndtr, "ndtr", 1, Compound, 0, 15, kNoEdges | kSaturates | kNonNegative)                                       \
  X(Logit, "logit", 1, Compound, 0, 15, 0)                                                                        \
  X(Log1mexp, "log1mexp", 1, Compound, 0, 15, kSaturates)                                                         \
  X(LogAddExp, "logaddexp", 2, Compound, 0, 15, kNoEdges | kSaturates)                                            \
  X(Xlogy, "xlogy", 2, Compound, 0, 15, kSaturates)                                                               \
  X(Broadcast, "broadcast", 1, Row, 0, 1, kExactSign)                                                             \
  X(Gather, "gather", 2, Row, 8, 1, kExactSign) /* (v, index) */                                                  \
  X(MatVec, "mat_vec", 2, Row, 1, 1, 0)         /* (v, matrix): matrix @ v */                                     \
  X(Sum, "sum", 1, Reduction, 1, 100, 0)                                                                          \
  X(Dot, "dot", 2, Reduction, 1, 100, 0)                                                                          \
  X(Maximum, "maximum", 1, Reduction, 1, 100, kExactSign)                                                         \
  X(ScatterAdd, "scatter_add", 2, Reduction, 8, 100, 0) /* (v, index) */                                          \
  X(VecMat, "vec_mat", 2, Reduction, 1, 100, 0)         /* (v, matrix): v @ matrix */                             \
  X(Cumsum, "cumsum", 1, PrefixSum, 1, 100, 0)                                                                    \
  X(ReverseCumsum, "reverse_cumsum", 1, PrefixSum, 1, 100, 0)                                                     \
  X(Pair, "pair", 2, View, 0, 0, 0)               /* A list of operands: the earlier ones, and the last. */       \
  X(External, "external", 1, External, 0, 100, 0) /* (operands) */                                                \
  X(Result, "result", 1, View, 0, 0, 0)           /* One of an External's. */                                     \
  X(Slice, "slice", 1, View, 0, 1, kExactSign)    /* With a scalar type, one element. */                          \
  X(Concat, "concat", 2, View, 0, 1, kExactSign)                                                                  \
  X(SelectOrCall, "select_or_call", 3, Arithmetic, 1, 1, 0) /* See select_instructions in passes.hpp. */          \
  X(LogProduct, "log_product", 1, Reduction, 1, 100, 0)

enum class Op : std::uint8_t {
#define VECFUSE_ENUMERATOR(op, ...) op,
  VECFUSE_OPS(VECFUSE_ENUMERATOR)
#undef VECFUSE_ENUMERATOR
};

inline constexpr std::array kOps{
#define VECFUSE_ROW(op, name, arity, category, ...) OpInfo{name, arity, Category::category, __VA_ARGS__},
    VECFUSE_OPS(VECFUSE_ROW)
#undef VECFUSE_ROW
};

constexpr const OpInfo& info(Op op) { return kOps[static_cast<std::size_t>(op)]; }
constexpr Category category(Op op) { return info(op).category; }
constexpr bool has_trait(Op op, Trait trait) { return (info(op).traits & trait) != 0; }
/// An elementwise op that back ends run.
constexpr bool is_primitive(Op op) {
  const Category kind = category(op);
  return kind == Category::Arithmetic || kind == Category::Elementary || kind == Category::Library;
}
constexpr bool is_elementwise(Op op) { return is_primitive(op) || category(op) == Category::Compound; }
/// An elementwise op that takes little longer than an addition.
constexpr bool is_cheap(Op op) { return is_elementwise(op) && info(op).latency == 1; }
/// An op whose last bit depends on whose code computes it.
constexpr bool is_function(Op op) {
  return is_elementwise(op) && !is_cheap(op) && category(op) != Category::Arithmetic;
}
/// Its result is there only when its loop has ended.
constexpr bool accumulates(Op op) {
  return category(op) == Category::Reduction || category(op) == Category::PrefixSum || op == Op::External;
}
/// Its operands are a routine's.
constexpr bool lists_operands(Op op) { return op == Op::Pair || op == Op::External; }
/// Its second operand is an index or a matrix.
constexpr bool maps_rows(Op op) {
  return op == Op::Gather || op == Op::ScatterAdd || op == Op::MatVec || op == Op::VecMat;
}

/// What joins the partial results of a reduction, and what they start from.
constexpr Op join_op(Op reduction) { return reduction == Op::Maximum ? Op::Max : Op::Add; }
constexpr double identity(Op reduction) {
  return join_op(reduction) == Op::Max ? -std::numeric_limits<double>::infinity() : 0;
}

}  // namespace vecfuse::ir
