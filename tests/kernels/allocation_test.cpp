// Eigen calls malloc itself, so this program counts the calls by standing in for it.

#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/small_stack.hpp"

namespace {
thread_local long allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-declaration-*)
extern "C" {
void* __libc_malloc(size_t);
void* malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-declaration-*)

namespace vecfuse::test {
namespace {

TEST_CASE("dense algebra allocates nothing in a call and fits a small stack, even when it fails") {
  const Program program = parse(
      "param A[K, K]\nS = A + K * diag_matrix(1 + arange(K))\n"
      "output f = sum(cholesky(S) @ solve(S, A)) + sum(eigenvectors_sym(S)) + log_determinant(S) + "
      "inv_wishart_lpdf(S, K + 1, eye(K))");
  for (const double order : {11, 260}) {
    const Model model = Compiled(program, {Strategy::Loops}).bind({{"K", order}});
    Workspace workspace(model);
    const Vector x = Random(1).vector(model.dimension(), -1, 1);
    const Vector failing(x.size(), -1e6);
    Vector result(x.size());
    const long unprepared = allocations;
    workspace.prepare(Mode::Gradient);
    workspace.prepare(Mode::Hvp);
    REQUIRE(allocations > unprepared);
    long made = -1;
    std::array<double, 2> values{};
    on_small_stack([&] {
      const long before = allocations;
      values = {workspace.gradient(x, result), workspace.gradient(failing, result)};
      workspace.hvp(x, x, result);
      made = allocations - before;
    });
    CHECK(made == 0);
    CHECK(std::isfinite(values[0]));
    CHECK(std::isnan(values[1]));
  }
}

}  // namespace
}  // namespace vecfuse::test
