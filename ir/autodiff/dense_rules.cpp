// The rules follow Giles, "Collected matrix derivative results for forward and reverse mode algorithmic
// differentiation" (2008), and for Cholesky Murray, "Differentiation of the Cholesky decomposition" (2016).

#include <stdexcept>
#include <utility>

#include "ir/autodiff/routines.hpp"
#include "ir/vector/fold.hpp"
#include "ir/vector/matrices.hpp"

namespace vecfuse::ir {
namespace {

using Kind = Dense::Kind;
using Maybe = std::optional<Value>;

/// The lower triangle, with half the diagonal.
constexpr Shares kHalfLower{.below = 1, .diagonal = 0.5};

Shares adjoint_of(Shares shares) {
  std::swap(shares.from_above, shares.from_below);
  return shares;
}

Maybe plus(const Maybe& a, const Maybe& b) {
  if (a && b) return *a + *b;
  return a ? a : b;
}

/// A batch of matrices as they are stored, or their transposes.
struct Operand {
  Value stored;
  Size rows;
  Size columns;
  bool is_transposed = false;

  Operand t() const { return {stored, columns, rows, !is_transposed}; }
  /// Other numbers, stored in the same way.
  Operand with(Value other) const { return {other, rows, columns, is_transposed}; }
};

/// The guarded kernels, for the batch and the order of the one that is being differentiated.
class Rules {
 public:
  Rules(const Dense& dense, const RoutineUse& use, Values results)
      : dense_(dense), use_(use), x_(use.operands), y_(std::move(results)) {}

  MaybeValues tangents(const MaybeValues& d) const {
    switch (dense_.kind) {
      case Kind::Product:
        return {plus(d[0] ? Maybe(times(left().with(*d[0]), right())) : Maybe(),
                     d[1] ? Maybe(times(left(), right().with(*d[1]))) : Maybe())};
      case Kind::Blend:
      case Kind::Diagonal:
      case Kind::DiagonalMatrix: return {run(dense_, {*d[0]})};
      case Kind::Cholesky: {
        const Value inner = between_inverses(blend(reading(Structure::Positive), *d[0]), false);
        return {times(square(y_[0]), square(blend(kHalfLower, inner)))};
      }
      case Kind::Lu: return {Maybe()};
      case Kind::Solve: {
        const Operand x = solution();
        const Maybe rest = plus(d[2], d[0] ? Maybe(-times_like(x, matrix().with(read(*d[0])), x)) : Maybe());
        return {rest ? Maybe(run(dense_, {x_[0], x_[1], *rest})) : Maybe()};
      }
      case Kind::Inverse:
        return {d[0] ? Maybe(-times(square(y_[0]), matrix().with(read(*d[0])), square(y_[0]))) : Maybe()};
      case Kind::LogDeterminant:
        return {d[0] ? Maybe(times(column(transposed_inverse()).t(), column(read(*d[0])))) : Maybe()};
      case Kind::Eigh: {
        const Operand v = square(y_[1]);
        const Value rotated = times(v.t(), square(blend(reading(Structure::Positive), *d[0])), v);
        return {run(Kind::Diagonal, {rotated}), times(v, square(run(Kind::OverGaps, {y_[0], rotated})))};
      }
      case Kind::OverGaps: {
        if (!d[0]) return {run(dense_, {x_[0], *d[1]})};
        const Operand moves = square(run(Kind::DiagonalMatrix, {*d[0]}));
        return {run(dense_, {x_[0], *plus(d[1], times(moves, square(y_[0])) - times(square(y_[0]), moves))})};
      }
    }
    throw std::logic_error("a dense kernel has no tangent");
  }

  /// What no active operand needs is dead code.
  MaybeValues adjoints(const MaybeValues& g) const {
    switch (dense_.kind) {
      case Kind::Product: {
        const Operand result{*g[0], dense_.rows, dense_.columns};
        return {times_like(left(), result, right().t()), times_like(right(), left().t(), result)};
      }
      case Kind::Blend: return {blend(adjoint_of(dense_.shares), *g[0])};
      case Kind::Diagonal: return {run(Kind::DiagonalMatrix, {*g[0]})};
      case Kind::DiagonalMatrix: return {run(Kind::Diagonal, {*g[0]})};
      case Kind::Cholesky:
        return {fold(between_inverses(blend(kHalfLower, times(square(y_[0]).t(), square(*g[0]))), true))};
      case Kind::Lu: return {Maybe()};
      case Kind::Solve: {
        Dense transposed = dense_;
        transposed.transposes_left = !dense_.transposes_left && dense_.structure != Structure::Positive;
        const Operand back = solution().with(run(transposed, {x_[0], x_[1], *g[0]}));
        return {-unread(times_like(matrix(), back, solution().t())), Maybe(), back.stored};
      }
      case Kind::Inverse: {
        const Operand y = square(y_[0]);
        return {-unread(times_like(matrix(), square(times(y.t(), square(*g[0]))), y.t())), Maybe()};
      }
      case Kind::LogDeterminant:
        if (dense_.batch == 1) return {guarded_mul(unread(transposed_inverse()), slice_at(*g[0], 0, kScalar)), Maybe()};
        return {unread(times(column(transposed_inverse()), {*g[0], 1, 1})), Maybe()};
      case Kind::Eigh: {
        const Operand v = square(y_[1]);
        const Maybe inner = plus(g[0] ? Maybe(run(Kind::DiagonalMatrix, {*g[0]})) : Maybe(),
                                 g[1] ? Maybe(run(Kind::OverGaps, {y_[0], times(v.t(), square(*g[1]))})) : Maybe());
        return {fold(times(v, square(*inner), v.t()))};
      }
      case Kind::OverGaps: {
        const Operand back = square(run(dense_, {x_[0], *g[0]}));
        const Operand y = square(y_[0]);
        return {run(Kind::Diagonal, {times(back, y.t()) - times(y.t(), back)}), back.stored};
      }
    }
    throw std::logic_error("a dense kernel has no adjoint");
  }

 private:
  Operand square(Value stored) const { return {stored, dense_.rows, dense_.rows}; }
  /// All of a square matrix.
  Operand column(Value stored) const { return {stored, dense_.rows * dense_.rows, 1}; }
  Operand left() const { return {x_[0], dense_.rows, dense_.depth, dense_.transposes_left}; }
  Operand right() const { return {x_[1], dense_.depth, dense_.columns, dense_.transposes_right}; }
  Operand matrix() const { return {x_[0], dense_.rows, dense_.rows, dense_.transposes_left}; }
  Operand solution() const { return {y_[0], dense_.rows, dense_.columns, dense_.transposes_right}; }

  Value run(Dense dense, Values operands) const {
    dense.batch = dense_.batch;
    dense.is_guarded = dense.kind == Kind::Product || dense.kind == Kind::Solve;
    return call(use_.graph, use_.routine.name, dense, std::move(operands))[0];
  }
  Value run(Kind kind, Values operands) const { return run({.kind = kind, .rows = dense_.rows}, std::move(operands)); }

  Value times(const Operand& a, const Operand& b) const {
    return run({.kind = Kind::Product,
                .rows = a.rows,
                .depth = a.columns,
                .columns = b.columns,
                .transposes_left = a.is_transposed,
                .transposes_right = b.is_transposed},
               {a.stored, b.stored});
  }
  Value times(const Operand& a, const Operand& b, const Operand& c) const { return times(square(times(a, b)), c); }
  /// The product, stored as `like` is.
  Value times_like(const Operand& like, const Operand& a, const Operand& b) const {
    return like.is_transposed ? times(b.t(), a.t()) : times(a, b);
  }

  Value blend(const Shares& shares, Value m) const {
    if (shares == reading(Structure::General)) return m;
    return run({.kind = Kind::Blend, .rows = dense_.rows, .shares = shares}, {m});
  }
  Value read(Value m) const { return blend(reading(dense_.structure), m); }
  Value unread(Value m) const { return blend(adjoint_of(reading(dense_.structure)), m); }
  /// The adjoint of a lower triangle, from that of the symmetric matrix.
  Value fold(Value m) const { return blend(adjoint_of(reading(Structure::Positive)), m); }

  Value transposed_inverse() const {
    return run({.kind = Kind::Inverse,
                .rows = dense_.rows,
                .structure = dense_.structure,
                .transposes_left = dense_.structure == Structure::General},
               x_);
  }

  /// `T^-1 m T^-T`, where T is the Cholesky factor or its transpose.
  Value between_inverses(Value m, bool transposes) const {
    Dense solve{.kind = Kind::Solve,
                .rows = dense_.rows,
                .columns = dense_.rows,
                .structure = Structure::Lower,
                .transposes_left = transposes};
    const Value half = run(solve, {y_[0], y_[0], m});
    solve.transposes_right = true;
    return run(solve, {y_[0], y_[0], half});
  }

  const Dense& dense_;
  const RoutineUse& use_;
  const Values& x_;
  Values y_;
};

}  // namespace

Linearised push_forward(const Dense& dense, const RoutineUse& use, const MaybeValues& tangents) {
  const Values results = use.plain_results();
  return {results, Rules(dense, use, results).tangents(tangents)};
}

MaybeValues pull_back(const Dense& dense, const RoutineUse& use, const Values& results, const MaybeValues& cotangents) {
  return Rules(dense, use, results).adjoints(cotangents);
}

}  // namespace vecfuse::ir
