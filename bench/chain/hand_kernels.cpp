// Compiled once for each instruction set, as the KernelSet that VECFUSE_KERNEL_SET names. Every kernel is flattened and
// has internal linkage, so that no inline function is left for the linker to share between the sets.

#include "bench/chain/hand_kernels.hpp"

#include <algorithm>
#include <utility>

#ifndef VECFUSE_SCALAR_KERNELS
#include <xsimd/xsimd.hpp>
#endif

namespace vecfuse::bench::hand {
namespace {

#if defined(VECFUSE_SCALAR_KERNELS) || defined(XSIMD_NO_SUPPORTED_ARCHITECTURE)
using Vector = double;
constexpr std::size_t kLanes = 1;
constexpr const char* kSetName = "scalar";
Vector load(const double* from) { return *from; }
void store(double* to, Vector v) { *to = v; }
#else
using Vector = xsimd::batch<double>;
constexpr std::size_t kLanes = Vector::size;
constexpr const char* kSetName = Vector::arch_type::name();
Vector load(const double* from) { return Vector::load_unaligned(from); }
void store(double* to, const Vector& v) { v.store_unaligned(to); }
#endif

enum class Stores { Cached, Streaming };

#if defined(__x86_64__) && !defined(VECFUSE_SCALAR_KERNELS)
constexpr bool kCanStream = true;
void finish_streaming() { _mm_sfence(); }
#ifdef __AVX512F__
void stream(double* to, const Vector& v) { _mm512_stream_pd(to, v); }
#elif defined(__AVX__)
void stream(double* to, const Vector& v) { _mm256_stream_pd(to, v); }
#else
void stream(double* to, const Vector& v) { _mm_stream_pd(to, v); }
#endif
#else
constexpr bool kCanStream = false;
[[maybe_unused]] void finish_streaming() {}
[[maybe_unused]] void stream(double* to, const Vector& v) { store(to, v); }
#endif

// Distances are in doubles, from a Skylake-SP with the inputs in L2. There, fetching the lines that are about to be
// stored to nearly halves the gradient's time. Fetching for loads gains 15% if it is done once a line, and else loses.
constexpr std::size_t kCacheLine = 8;
constexpr std::size_t kLoadAhead = kLanes >= kCacheLine ? 3 * kCacheLine : 0;
constexpr std::size_t kStoreAhead = kLanes > 1 ? 2 * kCacheLine : 0;

Vector read(const double* from) {
  if constexpr (kLoadAhead > 0) __builtin_prefetch(from + kLoadAhead);
  return load(from);
}

template <Stores Kind>
void write(double* to, const Vector& v) {
  if constexpr (Kind == Stores::Streaming) {
    stream(to, v);
  } else {
    if constexpr (kStoreAhead > 0) __builtin_prefetch(to + kStoreAhead, 1);
    store(to, v);
  }
}

struct Dual {
  Vector value = 0.0;
  Vector tangent = 0.0;
};

double sum_lanes(const Vector& total, const Vector& last, std::size_t repeated_lanes) {
  std::array<double, kLanes> totals{};
  std::array<double, kLanes> lasts{};
  store(totals.data(), total);
  store(lasts.data(), last);
  double sum = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) sum += totals[lane] + (lane < repeated_lanes ? 0 : lasts[lane]);
  return sum;
}

/// Sums `body` over the rows. The last vector steps back over rows that are already done, so there is no scalar tail.
template <class Body>
Sums sum_rows(std::size_t rows, Body body) {
  Dual total;
  Dual last;
  std::size_t row = 0;
  for (; row < rows; row += kLanes) {
    total.value += last.value;
    total.tangent += last.tangent;
    last = body(std::min(row, rows - kLanes));
  }
  return {sum_lanes(total.value, last.value, row - rows), sum_lanes(total.tangent, last.tangent, row - rows)};
}

enum class Op { Add, Multiply, Subtract, Divide };
constexpr Op op_at(std::size_t t) { return static_cast<Op>(t % 4); }

enum class Place { Inner, Last };

template <std::size_t Ops, Place Where>
[[gnu::flatten]] Sums value(const Segment& arguments) {
  const Segment segment = arguments;  // A copy cannot alias the stores, so it stays in registers.
  return sum_rows(segment.rows, [&](std::size_t row) {
    Vector acc = read(segment.start + row);
#pragma GCC unroll 16
    for (std::size_t t = 0; t < Ops; ++t) {
      const Vector x = read(segment.x + t * segment.stride + row);
      switch (op_at(t)) {
        case Op::Add: acc += x; break;
        case Op::Multiply: acc *= x; break;
        case Op::Subtract: acc -= x; break;
        case Op::Divide: acc /= x; break;
      }
    }
    if constexpr (Where == Place::Inner) store(segment.end + row, acc);
    return Dual{acc};
  });
}

template <std::size_t Ops, Place Where, Stores Kind>
[[gnu::flatten]] Sums gradient(const Segment& arguments) {
  const Segment segment = arguments;
  const Sums sums = sum_rows(segment.rows, [&](std::size_t row) {
    // Each `*` and `/` keeps the accumulator's factor and the operand's. One reciprocal serves both sweeps.
    std::array<Vector, Ops> by_acc;
    std::array<Vector, Ops> by_x;
    Vector acc = read(segment.start + row);
#pragma GCC unroll 16
    for (std::size_t t = 0; t < Ops; ++t) {
      const Vector x = read(segment.x + t * segment.stride + row);
      switch (op_at(t)) {
        case Op::Add: acc += x; break;
        case Op::Subtract: acc -= x; break;
        case Op::Multiply:
          by_acc[t] = x;
          by_x[t] = acc;
          acc *= x;
          break;
        case Op::Divide:
          by_acc[t] = 1.0 / x;
          acc *= by_acc[t];
          by_x[t] = acc;
          break;
      }
    }
    Vector adjoint = Where == Place::Inner ? load(segment.end_adjoint + row) : Vector(1.0);
#pragma GCC unroll 16
    for (std::size_t back = 1; back <= Ops; ++back) {
      const std::size_t t = Ops - back;
      double* const to = segment.gradient + t * segment.stride + row;
      switch (op_at(t)) {
        case Op::Add: write<Kind>(to, adjoint); break;
        case Op::Subtract: write<Kind>(to, -adjoint); break;
        case Op::Multiply:
          write<Kind>(to, adjoint * by_x[t]);
          adjoint *= by_acc[t];
          break;
        case Op::Divide:
          adjoint *= by_acc[t];
          write<Kind>(to, -adjoint * by_x[t]);
          break;
      }
    }
    write<Kind>(segment.start_adjoint + row, adjoint);
    return Dual{acc};
  });
  if constexpr (Kind == Stores::Streaming) finish_streaming();
  return sums;
}

template <std::size_t Ops, Place Where>
[[gnu::flatten]] Sums jvp(const Segment& arguments) {
  const Segment segment = arguments;
  return sum_rows(segment.rows, [&](std::size_t row) {
    Vector acc = read(segment.start + row);
    Vector tangent = read(segment.start_tangent + row);
#pragma GCC unroll 16
    for (std::size_t t = 0; t < Ops; ++t) {
      const Vector x = read(segment.x + t * segment.stride + row);
      const Vector dx = read(segment.direction + t * segment.stride + row);
      switch (op_at(t)) {
        case Op::Add:
          acc += x;
          tangent += dx;
          break;
        case Op::Multiply:
          tangent = tangent * x + acc * dx;
          acc *= x;
          break;
        case Op::Subtract:
          acc -= x;
          tangent -= dx;
          break;
        case Op::Divide: {
          const Vector reciprocal = 1.0 / x;
          acc *= reciprocal;
          tangent = (tangent - acc * dx) * reciprocal;
          break;
        }
      }
    }
    if constexpr (Where == Place::Inner) {
      store(segment.end + row, acc);
      store(segment.end_tangent + row, tangent);
    }
    return Dual{acc, tangent};
  });
}

/// One row of every stream, added up so that the loads are not dead. Two sums halve the latency.
template <std::size_t Ops>
Vector read_streams(const double* start, const double* rest, std::size_t stride) {
  std::array<Vector, 2> sums{read(start), read(rest)};
#pragma GCC unroll 16
  for (std::size_t t = 1; t < Ops; ++t) sums[t % 2] += read(rest + t * stride);
  return sums[0] + sums[1];
}

template <std::size_t Ops>
[[gnu::flatten]] Sums value_floor(const Segment& segment) {
  return sum_rows(segment.rows, [&](std::size_t row) {
    return Dual{read_streams<Ops>(segment.start + row, segment.x + row, segment.stride)};
  });
}

template <std::size_t Ops, Stores Kind>
[[gnu::flatten]] Sums gradient_floor(const Segment& arguments) {
  const Segment segment = arguments;
  const Sums sums = sum_rows(segment.rows, [&](std::size_t row) {
    write<Kind>(segment.start_adjoint + row, read(segment.start + row));
#pragma GCC unroll 16
    for (std::size_t t = 0; t < Ops; ++t) {
      write<Kind>(segment.gradient + t * segment.stride + row, read(segment.x + t * segment.stride + row));
    }
    return Dual{};
  });
  if constexpr (Kind == Stores::Streaming) finish_streaming();
  return sums;
}

template <std::size_t Ops>
[[gnu::flatten]] Sums jvp_floor(const Segment& segment) {
  return sum_rows(segment.rows, [&](std::size_t row) {
    return Dual{read_streams<Ops>(segment.start + row, segment.x + row, segment.stride),
                read_streams<Ops>(segment.start_tangent + row, segment.direction + row, segment.stride)};
  });
}

template <std::size_t Ops, Place Where>
consteval ModeKernels chain_kernels() {
  ModeKernels kernels{value<Ops, Where>, gradient<Ops, Where, Stores::Cached>, nullptr, jvp<Ops, Where>};
  if constexpr (kCanStream && Where == Place::Last) {
    kernels.streaming_gradient = gradient<Ops, Where, Stores::Streaming>;
  }
  return kernels;
}

template <std::size_t Ops>
consteval ModeKernels floor_kernels() {
  ModeKernels kernels{value_floor<Ops>, gradient_floor<Ops, Stores::Cached>, nullptr, jvp_floor<Ops>};
  if constexpr (kCanStream) kernels.streaming_gradient = gradient_floor<Ops, Stores::Streaming>;
  return kernels;
}

template <std::size_t... Index>
consteval KernelSet kernel_set(std::index_sequence<Index...> /*unused*/) {
  return {kSetName,
          kLanes,
          {chain_kernels<Index + 1, Place::Last>()...},
          {floor_kernels<Index + 1>()...},
          chain_kernels<kInnerSegmentOps, Place::Inner>()};
}

}  // namespace

constinit const KernelSet VECFUSE_KERNEL_SET = kernel_set(std::make_index_sequence<kMaxUnrolledOps>());

}  // namespace vecfuse::bench::hand
