#include "bench/chain/chain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/harness/check.hpp"
#include "bench/harness/machine.hpp"
#include "bench/harness/random.hpp"
#include "bench/harness/rows.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse::bench {
namespace {

using hand::Shape;

constexpr std::size_t kMostDefaultDeviceOps = 64;

/// Op `t`, from 1, on numbers or on a builder's values.
template <class T>
T apply_op(std::size_t t, T acc, T x) {
  switch (t % 4) {
    case 1: return acc + x;
    case 2: return acc * x;
    case 3: return acc - x;
    default: return acc / x;
  }
}

Program chain_program(std::size_t ops) {
  Builder builder("chain");
  const Size n("N");
  Value acc = builder.param("x0", n);
  for (std::size_t t = 1; t <= ops; ++t) acc = apply_op(t, acc, builder.param(fmt::format("x{}", t), n));
  builder.output("objective", sum(acc));
  return builder.build();
}

/// A sum whose own rounding is negligible (Neumaier's method), with the sum of its terms' sizes.
class CarefulSum {
 public:
  void add(double term) {
    const double next = sum_ + term;
    lost_ += std::abs(sum_) >= std::abs(term) ? (sum_ - next) + term : (term - next) + sum_;
    sum_ = next;
    size_ += std::abs(term);
  }

  double value() const { return sum_ + lost_; }
  double size() const { return size_; }

 private:
  double sum_ = 0;
  double lost_ = 0;
  double size_ = 0;
};

/// Fills `acc` with the row's accumulator after 0, 1, ... ops.
void run_row(Shape shape, std::span<const double> x, std::size_t row, std::vector<double>& acc) {
  acc[0] = x[row];
  for (std::size_t t = 1; t <= shape.ops; ++t) acc[t] = apply_op(t, acc[t - 1], x[t * shape.n + row]);
}

CarefulSum objective(Shape shape, std::span<const double> x) {
  std::vector<double> acc(shape.ops + 1);
  CarefulSum total;
  for (std::size_t row = 0; row < shape.n; ++row) {
    run_row(shape, x, row, acc);
    total.add(acc.back());
  }
  return total;
}

std::vector<Expected> gradient(Shape shape, std::span<const double> x) {
  std::vector<Expected> entries(x.size());
  std::vector<double> acc(shape.ops + 1);
  for (std::size_t row = 0; row < shape.n; ++row) {
    run_row(shape, x, row, acc);
    double adjoint = 1;  // The slope of the row's result in acc[t].
    for (std::size_t t = shape.ops; t > 0; --t) {
      const double operand = x[t * shape.n + row];
      double& entry = entries[t * shape.n + row].value;
      switch (t % 4) {
        case 1: entry = adjoint; break;
        case 2:
          entry = adjoint * acc[t - 1];
          adjoint *= operand;
          break;
        case 3: entry = -adjoint; break;
        default: entry = -adjoint * acc[t - 1] / (operand * operand); adjoint /= operand;
      }
    }
    entries[row].value = adjoint;
  }
  return entries;
}

double set_bytes(Shape shape) {
  return static_cast<double>(shape.n) * (static_cast<double>(shape.ops) + 1) * sizeof(double);
}

/// An estimate from above, as a double since it may be absurd.
double bytes_needed(Shape shape, std::size_t pool, const Lineup& lineup) {
  constexpr double kSharedSets = 4;  // The direction, the gradient, and the cross-check's.
  constexpr double kCodeBytesPerOp = 4096;
  double bytes = (static_cast<double>(pool) + kSharedSets) * set_bytes(shape) + 128 * static_cast<double>(pool);
  for (const std::string& row : lineup.rows) {
    for (const Mode mode : lineup.modes) {
      if (!is_hand_row(row)) bytes += kCodeBytesPerOp * static_cast<double>(shape.ops);
      // A device may share the host's memory. It has the point, and the gradient or the direction.
      if (is_device_row(row)) bytes += (mode == Mode::Value ? 1 : 2) * set_bytes(shape);
      if (!uses_arena(row)) continue;
      // A few vectors at a time, and for the reverse sweep one for each `*` and `/`.
      bytes += 4 * static_cast<double>(shape.n) * sizeof(double) + (mode == Mode::Gradient ? set_bytes(shape) / 2 : 0);
    }
  }
  return bytes;
}

Title chain_title(Shape shape, std::size_t pool) {
  Title title{.family = "chain",
              .settings = fmt::format("n:{}/ops:{}", shape.n, shape.ops),
              .heading = fmt::format("chain: n = {}, ops = {}, pool = {}", shape.n, shape.ops, pool),
              .unit = "cell",
              .units = shape.n * shape.ops,
              .series = fmt::format("chain of {} ops", shape.ops),
              .n = shape.n};
  if (pool != default_pool(shape)) title.settings += fmt::format("/pool:{}", pool);
  return title;
}

Benchmark chain_benchmark(Shape shape, std::size_t pool, const Lineup& lineup) {
  Benchmark benchmark{.title = chain_title(shape, pool),
                      .inputs = chain_inputs(shape, pool),
                      .reference_name = "a hand-derived gradient",
                      .reference = std::bind_front(chain_reference, shape)};
  const Program program = chain_program(shape.ops);
  const Data data{{"N", static_cast<double>(shape.n)}};
  enter(benchmark, lineup, [&](const std::string& row, Mode mode) {
    if (is_device_row(row) && !lineup.asked_for && shape.ops > kMostDefaultDeviceOps) {
      throw Error(Error::Kind::Unavailable, "a chain this long can take its compiler minutes; --strategy asks for it");
    }
    if (row == kHandOpenclRow) return hand::opencl_variants(mode, shape, lineup.device, lineup.precision);
    return is_hand_row(row) ? hand::variants(row, mode, shape)
                            : library_implementations(row, mode, lineup, program, data);
  });
  return benchmark;
}

}  // namespace

std::size_t default_pool(Shape shape) {
  return static_cast<std::size_t>(std::clamp(0x1p30 / set_bytes(shape), 1.0, 16.0));
}

Inputs chain_inputs(Shape shape, std::size_t pool) {
  std::vector<Buffer> points(pool);
  for (std::size_t salt = 0; salt < pool; ++salt) {
    points[salt].reserve(shape.dimension());
    for (std::size_t t = 0; t <= shape.ops; ++t) {
      for (std::size_t j = 0; j < shape.n; ++j) {
        points[salt].push_back(0.5 + static_cast<double>((31 * j + 17 * t + salt) % 1000) / 1000);
      }
    }
  }
  Buffer direction(shape.dimension());
  Random random(1);
  for (double& entry : direction) entry = random.signed_unit();
  return {std::move(points), std::move(direction)};
}

Reference chain_reference(Shape shape, const CallArguments& call, Precision precision) {
  const auto ops = static_cast<double>(shape.ops);
  const double bound = precision == Precision::F64 ? 1e-12 * std::max(1.0, ops / 1000) : 1e-5 * std::max(1.0, ops / 4);
  // The inputs are near 1, so a result far below 1 has cancelled and keeps the rounding of a number near 1.
  const auto expect = [bound](double value, double size) { return Expected{value, bound * std::max(1.0, size)}; };

  Reference reference;
  const CarefulSum value = objective(shape, call.x);
  reference.value = expect(value.value(), value.size());

  reference.gradient = gradient(shape, call.x);
  CarefulSum slope;
  for (std::size_t i = 0; i < call.x.size(); ++i) {
    Expected& entry = reference.gradient[i];
    entry = expect(entry.value, std::abs(entry.value));
    slope.add(entry.value * call.direction[i]);
  }
  reference.slope = expect(slope.value(), slope.size());
  const auto evaluate = [shape](std::span<const double> x) { return std::vector{objective(shape, x).value()}; };
  reference.slope_difference = finite_difference(evaluate, call, {&reference.value, 1}, {&reference.slope, 1}).front();
  return reference;
}

BenchmarkList schedule_chains(const Settings& settings) {
  if (std::ranges::find(settings.modes, Mode::Hvp) != settings.modes.end()) {
    throw Error(Error::Kind::Usage, "--mode: 'hvp' needs --model or --workload");
  }
  std::vector<std::string> all_rows = library_rows();
  std::erase(all_rows, kJitPlainRow);  // The chain has no data to rewrite.
  for (const auto row : {kHandScalarRow, kHandSimdRow, kHandOpenclRow, kFloorRow}) all_rows.emplace_back(row);
  const Lineup lineup = choose_lineup(settings, all_rows, {Mode::Value, Mode::Gradient, Mode::Jvp});

  BenchmarkList schedule;
  for (const std::size_t ops : or_default(settings.ops, {7})) {
    for (const std::size_t n : or_default(settings.sizes, {919})) {
      const Shape shape{n, ops};
      const std::size_t pool = settings.pool.value_or(default_pool(shape));
      require_memory(bytes_needed(shape, pool, lineup), fmt::format("--n {} --ops {} --pool {}", n, ops, pool));
      schedule.emplace_back([=] { return chain_benchmark(shape, pool, lineup); });
    }
  }
  return schedule;
}

}  // namespace vecfuse::bench
