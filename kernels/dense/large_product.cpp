// Eigen's product, entered below its expressions, which would allocate the blocks.

#include <Eigen/Core>

#include "kernels/dense/blocking.hpp"
#include "kernels/dense/simd.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

using Eigen::ColMajor;
using Eigen::RowMajor;

/// Eigen's result goes by columns, so it computes the transposed product.
class Blocking : public Eigen::internal::level3_blocking<double, double> {
 public:
  explicit Blocking(double* scratch) {
    m_mc = kBlockColumns;
    m_kc = kBlockDepth;
    m_nc = kBlockRows;
    m_blockA = scratch;
    m_blockB = scratch + kBlockColumns * kBlockDepth;
  }
};

template <int kLeft, int kRight>
void add_product(const Product& product, double sign, Rows result, double* scratch) {
  using Gemm =
      Eigen::internal::general_matrix_matrix_product<Index, double, kLeft, false, double, kRight, false, RowMajor, 1>;
  const auto& [left, right, rows, depth, columns] = product;
  Blocking blocking(scratch);
  Gemm::run(rows, columns, depth, left.data, kLeft == RowMajor ? left.row_step : left.column_step, right.data,
            kRight == RowMajor ? right.row_step : right.column_step, result.data, 1, result.step, sign, blocking);
}

}  // namespace

void add_large_product(const Product& product, double sign, Rows result, double* scratch) {
  const bool right_has_rows = product.right.column_step == 1;
  if (product.left.column_step == 1) {
    (right_has_rows ? add_product<RowMajor, RowMajor> : add_product<RowMajor, ColMajor>)(product, sign, result,
                                                                                         scratch);
  } else {
    (right_has_rows ? add_product<ColMajor, RowMajor> : add_product<ColMajor, ColMajor>)(product, sign, result,
                                                                                         scratch);
  }
}

}  // namespace vecfuse::kernels::VECFUSE_SIMD
