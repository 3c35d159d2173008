#include "ir/array/matrix_uses.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace vecfuse::array {
namespace {

using enum MatrixUse;
using Row = std::pair<std::string_view, MatrixUse>;

/// Each function uses all its square matrices in one way.
constexpr std::array kUses{Row{"cholesky", Positive},
                           Row{"diagonal", Diagonal},
                           Row{"eigenvalues_sym", Symmetric},
                           Row{"eigenvectors_sym", Symmetric},
                           Row{"inv_wishart_lpdf", Positive},
                           Row{"inverse", Invertible},
                           Row{"kronecker_normal_lpdf", Symmetric},
                           Row{"lkj_corr_cholesky_lpdf", Factor},
                           Row{"lkj_corr_lpdf", Positive},
                           Row{"log_determinant", Invertible},
                           Row{"multi_normal_cholesky_lpdf", Factor},
                           Row{"multi_normal_lpdf", Positive},
                           Row{"multi_student_t_cholesky_lpdf", Factor},
                           Row{"multi_student_t_lpdf", Positive},
                           Row{"solve", Invertible},
                           Row{"solve_lower", Lower},
                           Row{"solve_positive", Positive},
                           Row{"solve_upper", Upper},
                           Row{"wishart_lpdf", Positive}};

bool is_square(const Function& function, std::size_t operand) {
  std::string_view core = function.cores;
  for (std::size_t k = 0; k < operand; ++k) core.remove_prefix(core.find(',') + 1);
  return function.core_rank(operand) == 2 && core[0] == core[1];
}

}  // namespace

MatrixUse matrix_use(const Node& node, std::size_t operand) {
  if (node.op != Op::Batch || !is_square(node.function(), operand)) return None;
  const std::string_view name = node.function().name;
  const auto* const found = std::ranges::find(kUses, name, &Row::first);
  if (found == kUses.end()) throw std::logic_error(std::string(name) + " is not among the uses of matrices");
  return found->second;
}

bool takes_square_matrix(const Node& node) {
  for (std::size_t k = 0; k < node.operands.size(); ++k)
    if (matrix_use(node, k) != None) return true;
  return false;
}

bool reads_entry(MatrixUse use, std::size_t row, std::size_t column) {
  switch (use) {
    case None:
    case Invertible: return true;
    case Diagonal: return row == column;
    case Upper: return row <= column;
    default: return row >= column;
  }
}

}  // namespace vecfuse::array
