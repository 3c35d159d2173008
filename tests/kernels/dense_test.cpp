// The kernels of each instruction set, at the sizes where their blocks end.

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "kernels/dense/kernels.hpp"
#include "tests/stats/naive_algebra.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

using kernels::Index;
using naive::Matrix;
using naive::tabulate;
using std::size_t;

constexpr std::array kWidths{128, 256, 512};

Index index(size_t count) { return static_cast<Index>(count); }

/// Aligned memory of just the size that was asked for, so that a sanitizer sees any excess.
class Scratch {
 public:
  explicit Scratch(Index count) : data_(::operator new(static_cast<size_t>(count) * sizeof(double), kAlignment)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { ::operator delete(data_, kAlignment); }

  double* data() const { return static_cast<double*>(data_); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  void* data_;
};

Matrix random_matrix(size_t rows, size_t columns, double diagonal = 0) {
  Random random(rows * 1000 + columns);
  return tabulate(rows, columns, [&](size_t i, size_t j) { return random.uniform(-1, 1) + (i == j ? diagonal : 0); });
}

kernels::Matrix view(const Matrix& m) { return {m.values.data(), index(m.columns)}; }

void check_product(size_t rows, size_t depth, size_t columns) {
  const Matrix a = random_matrix(rows, depth);
  const Matrix b = random_matrix(depth, columns);
  const Matrix a_t = transpose(a);
  const Matrix b_t = transpose(b);
  const Matrix expected = a * b;
  const Scratch scratch(kernels::product_scratch(index(rows), index(depth), index(columns)));
  for (const int bits : kWidths) {
    for (const int transposes : {0, 1, 2, 3}) {
      const kernels::Product product{transposes & 1 ? view(a_t).transposed() : view(a),
                                     transposes & 2 ? view(b_t).transposed() : view(b), index(rows), index(depth),
                                     index(columns)};
      Vector result = unwritten(rows * columns);
      kernels::dense_kernels(bits).multiply(product, {result.data(), index(columns)}, scratch.data());
      CAPTURE(rows, depth, columns, bits, transposes);
      CHECK(discrepancy(result, expected.values, 1e-14) == "");
    }
  }
}

TEST_CASE("products are right for every remainder of a tile, and in blocks") {
  for (const size_t rows : {0, 1, 2, 7, 49})
    for (const size_t depth : {0, 1, 9, 129})
      for (const size_t columns : {0, 1, 2, 3, 8, 13, 22, 35}) check_product(rows, depth, columns);
  check_product(257, 259, 261);
}

TEST_CASE("factorisations and substitutions undo their products") {
  const size_t order = GENERATE(1, 16, 17, 33, 70, 530);
  const Index n = index(order);
  const Matrix a = symmetric(random_matrix(order, order, 2 * std::sqrt(order) + 1));
  const Matrix general = random_matrix(order, order);
  const Matrix probe = random_matrix(order, 2);
  const Vector expected = (a * probe).values;
  const Scratch scratch(kernels::product_scratch(n, n, n));
  for (const int bits : kWidths) {
    CAPTURE(order, bits);
    const kernels::DenseKernels& dense = kernels::dense_kernels(bits);
    Matrix factor(order, order);
    REQUIRE(dense.cholesky(lower(a).values.data(), n, factor.values.data(), scratch.data()) == n);
    CHECK(discrepancy((factor * (transpose(factor) * probe)).values, expected, 1e-14) == "");

    Matrix inverse(order, order);
    dense.invert_positive(factor.values.data(), n, inverse.values.data(), scratch.data());
    CHECK(discrepancy((inverse * (a * probe)).values, probe.values, 1e-13) == "");

    for (const bool is_lower : {true, false}) {
      Matrix x = general;
      dense.substitute({view(a), n, is_lower}, {x.values.data(), n}, n, scratch.data());
      CHECK(discrepancy(((is_lower ? lower(a) : upper(a)) * (x * probe)).values, (general * probe).values, 1e-13) ==
            "");
    }

    Matrix packed = general;
    Vector pivots(order);
    dense.lu(packed.values.data(), n, pivots.data(), scratch.data());
    Matrix product = upper(packed) * probe;
    for (size_t i = 0; i < order; ++i) packed(i, i) = 1;
    CHECK(std::ranges::all_of(lower(packed).values, [](double multiplier) { return std::abs(multiplier) <= 1; }));
    product = lower(packed) * product;
    for (size_t k = order; k-- > 0;)
      for (const size_t j : {0, 1}) std::swap(product(k, j), product(static_cast<size_t>(pivots[k]), j));
    CHECK(discrepancy(product.values, (general * probe).values, 1e-12) == "");

    Matrix indefinite = a;
    indefinite(order - 1, order - 1) = -1;
    CHECK(dense.cholesky(indefinite.values.data(), n, factor.values.data(), scratch.data()) == n - 1);
  }
}

TEST_CASE("eigenvectors are orthonormal and give back their matrix, at any scale and with repeated eigenvalues") {
  const size_t order = GENERATE(1, 2, 3, 30, 67);
  const auto smooth = [](size_t i, size_t j) { return std::exp(-0.01 * std::pow(index(i) - index(j), 2)); };
  const Scratch scratch(kernels::eigh_scratch(index(order)));
  for (const Matrix& a : {symmetric(random_matrix(order, order)), tabulate(order, order, smooth), Matrix(order, order),
                          tabulate(order, order, [](size_t, size_t) { return 1; })}) {
    for (const int bits : kWidths) {
      for (const double scale : {1e-200, 1.0, 1e200}) {
        CAPTURE(order, bits, scale);
        Vector values(order);
        Matrix v(order, order);
        REQUIRE(kernels::dense_kernels(bits).eigh(moved(v.values, a.values, scale).data(), index(order), values.data(),
                                                  v.values.data(), scratch.data()));
        CHECK(std::ranges::is_sorted(values));
        const Matrix scaled = tabulate(order, order, [&](size_t i, size_t j) { return v(i, j) * (values[j] / scale); });
        CHECK(discrepancy((scaled * transpose(v)).values, a.values, 1e-13) == "");
        CHECK(discrepancy((transpose(v) * v).values, tabulate(order, order, std::equal_to()).values, 1e-13) == "");
      }
    }
  }
}

TEST_CASE("the bits of a result do not depend on addresses") {
  const size_t order = GENERATE(13, 260);
  const Index n = index(order);
  const size_t count = order * order;
  const Matrix a = symmetric(random_matrix(order, order, static_cast<double>(order)));
  const Scratch scratch(std::max(kernels::product_scratch(n, n, n), kernels::eigh_scratch(n)));
  const kernels::DenseKernels& dense = kernels::dense_kernels(0);
  const auto results = [&](size_t shift) {
    Vector memory(shift);
    memory.insert(memory.end(), a.values.begin(), a.values.end());
    memory.resize(shift + 4 * count + order);
    double* at = memory.data() + shift;
    dense.multiply({{at, n}, {at, 1, n}, n, n, n}, {at + count, n}, scratch.data());
    dense.cholesky(at, n, at + 2 * count, scratch.data());
    dense.eigh(at, n, at + 4 * count, at + 3 * count, scratch.data());
    return Vector(at, at + 4 * count + order);
  };
  const Vector first = results(0);
  for (const size_t shift : {1, 3}) CHECK(discrepancy(results(shift), first, 0) == "");
}

// Hidden, since it only prints the table of docs/algebra.md.
TEST_CASE("times of the kernels", "[.times]") {
  const auto microseconds = [](int calls, auto work) {
    double least = HUGE_VAL;
    for (int round = 0; round < 20; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < calls; ++call) work();
      least =
          std::min(least, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    return least / calls;
  };
  const kernels::DenseKernels& dense = kernels::dense_kernels(0);
  for (const size_t order : {11, 30, 100, 500}) {
    const Index n = index(order);
    const int calls = 1 + static_cast<int>(1'000'000 / (n * n * n));
    const Matrix a = symmetric(random_matrix(order, order, static_cast<double>(order)));
    const Scratch scratch(std::max(kernels::product_scratch(n, n, n), kernels::eigh_scratch(n)));
    Vector square(order * order);
    Vector line(order);
    const double* in = a.values.data();
    double* out = square.data();
    double* spare = scratch.data();
    fmt::print("order {}: product {:.2f}, Cholesky {:.2f}, LU {:.2f}, eigh {:.2f} us\n", order,
               microseconds(calls, [&] { dense.multiply({{in, n}, {in, n}, n, n, n}, {out, n}, spare); }),
               microseconds(calls, [&] { dense.cholesky(in, n, out, spare); }),
               microseconds(calls, [&] { dense.lu((square = a.values).data(), n, line.data(), spare); }),
               microseconds(calls, [&] { dense.eigh(in, n, line.data(), out, spare); }));
  }
}

}  // namespace
}  // namespace vecfuse::test
