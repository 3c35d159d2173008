// The language's functions of matrices.

#include "vecfuse/algebra.hpp"

#include "ir/array/operations.hpp"
#include "ir/lower/algebra.hpp"
#include "stats/array_functions.hpp"

namespace vecfuse {
namespace {

using array::Axes;
using array::Function;
using ir::Structure;
using ir::Tensor;
using Operands = std::span<const Tensor>;

template <Value (*kPublic)(Value)>
constexpr Function unary(std::string_view name, decltype(Function::lower) lower, std::string_view parameter = "A",
                         std::string_view core = "kk") {
  return {.name = name,
          .parameters = parameter,
          .build = [](std::span<const Value> x) { return kPublic(x[0]); },
          .op = array::Op::Batch,
          .lower = lower,
          .cores = core};
}

constexpr Function kCholesky =
    unary<cholesky>("cholesky", [](Operands x, const Axes&) { return ir::cholesky(x[0], "cholesky"); });
constexpr Function kInverse =
    unary<inverse>("inverse", [](Operands x, const Axes&) { return ir::inverse(Structure::General, x[0], "inverse"); });
constexpr Function kLogDeterminant = unary<log_determinant>("log_determinant", [](Operands x, const Axes&) {
  return ir::log_determinant(Structure::General, x[0], "log_determinant");
});
constexpr Function kEigenvalues = unary<eigenvalues_sym>(
    "eigenvalues_sym", [](Operands x, const Axes&) { return eigh(x[0], "eigenvalues_sym").values; });
constexpr Function kEigenvectors = unary<eigenvectors_sym>(
    "eigenvectors_sym", [](Operands x, const Axes&) { return eigh(x[0], "eigenvectors_sym").vectors; });
constexpr Function kDiagonal = unary<diagonal>("diagonal", [](Operands x, const Axes&) { return ir::diagonal(x[0]); });
constexpr Function kDiagMatrix =
    unary<diag_matrix>("diag_matrix", [](Operands x, const Axes&) { return ir::diag_matrix(x[0]); }, "v", "k");

/// In the order of Structure.
constexpr std::array kSolveNames{"solve", "solve_positive", "solve_lower", "solve_upper"};

template <Structure kStructure>
struct Solver {
  static constexpr const char* kName = kSolveNames[static_cast<std::size_t>(kStructure)];

  static Tensor lower(Operands x, const Axes& axes) {
    if (axes.size() == 1) return solve_lines(kStructure, x[0], x[1], kName);
    return transposed(solve_lines(kStructure, insert_axis(x[0], x[0].rank() - 2), transposed(x[1]), kName));
  }

  static constexpr Function row(std::string_view cores) {
    return {
        .name = kName, .parameters = "A, B", .build = build, .op = array::Op::Batch, .lower = lower, .cores = cores};
  }

  static Value build(std::span<const Value> x) {
    static constexpr Function kOfVector = row("kk,k");
    static constexpr Function kOfMatrix = row("kk,km");
    array::Graph& graph = array::Graph::needed_by(kName, x);
    array::Shape core = graph[graph.number(x[1])].shape;
    if (core.size() > 2) core.erase(core.begin(), core.end() - 2);
    return array::call(core.size() == 2 ? kOfMatrix : kOfVector, x, core);
  }
};

/// The result has so many axes of the length of the operand's last.
Value call_unary(const Function& function, Value a, std::size_t axes) {
  array::Graph& graph = array::Graph::needed_by(function.name, {&a, 1});
  const array::Shape shape = graph[graph.number(a)].shape;
  return array::call(function, {&a, 1}, shape.empty() ? shape : array::Shape(axes, shape.back()));
}

}  // namespace

std::span<const Function> stats::algebra_functions() {
  static constexpr std::array kRows{kCholesky,
                                    Solver<Structure::General>::row("kk,km"),
                                    Solver<Structure::Positive>::row("kk,km"),
                                    Solver<Structure::Lower>::row("kk,km"),
                                    Solver<Structure::Upper>::row("kk,km"),
                                    kInverse,
                                    kLogDeterminant,
                                    kEigenvalues,
                                    kEigenvectors,
                                    kDiagonal,
                                    kDiagMatrix};
  return kRows;
}

Value cholesky(Value a) { return call_unary(kCholesky, a, 2); }
Value solve(Value a, Value b) { return Solver<Structure::General>::build(std::array{a, b}); }
Value solve_lower(Value lower, Value b) { return Solver<Structure::Lower>::build(std::array{lower, b}); }
Value solve_upper(Value upper, Value b) { return Solver<Structure::Upper>::build(std::array{upper, b}); }
Value solve_positive(Value a, Value b) { return Solver<Structure::Positive>::build(std::array{a, b}); }
Value inverse(Value a) { return call_unary(kInverse, a, 2); }
Value log_determinant(Value a) { return call_unary(kLogDeterminant, a, 0); }
Value eigenvalues_sym(Value a) { return call_unary(kEigenvalues, a, 1); }
Value eigenvectors_sym(Value a) { return call_unary(kEigenvectors, a, 2); }
Value diagonal(Value a) { return call_unary(kDiagonal, a, 1); }
Value diag_matrix(Value v) { return call_unary(kDiagMatrix, v, 2); }

}  // namespace vecfuse
