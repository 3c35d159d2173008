// Logistic regression on rows that are spread over MPI ranks:  mpirun -n 2 mpi_logistic 2000000
//
// Every rank gets the whole gradient, so all take the same steps and need to tell each other nothing more.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vecfuse/mpi.hpp>
#include <vecfuse/vecfuse.hpp>

namespace {

const char* const kModel = R"(
    data  X[N, K], y[N]
    param alpha, beta[K]
    fit   = bernoulli_logit_lpmf(y, alpha + X @ beta)
    prior = normal_lpdf(alpha, 0, 5) + sum(normal_lpdf(beta, 0, 2.5))
    output lp = sum(fit) + prior
)";

/// Stands for reading this rank's part of a file. The truth is alpha = 0.3 and beta[k] = k / 10.
vecfuse::Data own_rows(std::size_t rows, int rank) {
  constexpr std::size_t kColumns = 6;
  std::mt19937_64 random(rank);
  std::normal_distribution normal;
  std::vector<double> x(rows * kColumns);
  std::vector<double> y(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    double eta = 0.3;
    for (std::size_t k = 0; k < kColumns; ++k) {
      x[row * kColumns + k] = normal(random);
      eta += x[row * kColumns + k] * static_cast<double>(k) / 10;
    }
    y[row] = std::bernoulli_distribution(1 / (1 + std::exp(-eta)))(random) ? 1 : 0;
  }
  return {{"X", vecfuse::Array(rows, kColumns, std::move(x))}, {"y", std::move(y)}};
}

void fit(std::size_t rows) {
  vecfuse::Ranks ranks = vecfuse::mpi_ranks(MPI_COMM_WORLD);
  std::size_t bytes_sent = 0;
  ranks.all_reduce = [&bytes_sent, by_mpi = ranks.all_reduce](std::span<double> numbers) {
    bytes_sent += numbers.size_bytes();
    by_mpi(numbers);
  };

  const vecfuse::Compiled compiled(vecfuse::parse(kModel), {.split = "N"});
  const std::size_t own = rows * (ranks.rank + 1) / ranks.count - rows * ranks.rank / ranks.count;
  const vecfuse::Model model = compiled.bind(own_rows(own, ranks.rank), ranks);
  vecfuse::Workspace workspace(model);

  std::vector<double> x(model.dimension());
  std::vector<double> gradient(x.size());
  std::vector<double> seconds(100);
  double lp = 0;
  for (double& time : seconds) {
    bytes_sent = 0;
    const double start = MPI_Wtime();
    lp = workspace.gradient(x, gradient);
    time = MPI_Wtime() - start;
    // A row's curvature is at most 1/4, and the prior's less than that.
    for (std::size_t k = 0; k < x.size(); ++k) x[k] += gradient[k] * 4 / static_cast<double>(rows + 1);
  }
  if (ranks.rank != 0) return;
  std::ranges::sort(seconds);
  std::printf("lp %.3f at alpha %.3f and beta", lp, x[0]);
  for (std::size_t k = 1; k < x.size(); ++k) std::printf(" %.3f", x[k]);
  std::printf("\n%zu bytes from each rank, and %.3f ms, for a gradient\n", bytes_sent,
              1e3 * seconds[seconds.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  // Options::threads needs this level: its threads make no MPI calls.
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  try {
    fit(argc > 1 ? std::stoul(argv[1]) : 100'000);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);  // The other ranks may be waiting for this one.
  }
  MPI_Finalize();
}
