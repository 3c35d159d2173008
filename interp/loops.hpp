#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "interp/kernels.hpp"
#include "ir/math/evaluate.hpp"
#include "ir/plan/backend.hpp"

namespace vecfuse::interp {

/// A loop for each op, over the lanes V: the V of ir::evaluate, with kLanes, load and store.
/// Everything here depends on V, so that no code built for one instruction set can be linked into another's.
template <class V>
class Loops {
 public:
  static constexpr KernelTable table() {
    return []<std::size_t... Ops>(std::index_sequence<Ops...>) {
      return KernelTable{kernel<static_cast<Op>(Ops)>()...};
    }(std::make_index_sequence<ir::kOps.size()>());
  }

 private:
  using Op = ir::Op;
  using Lanes = std::array<double, V::kLanes>;
  static constexpr std::int64_t kLanes = V::kLanes;

  template <Op op>
  static constexpr Kernel kernel() {
    if constexpr (ir::is_primitive(op)) return elementwise<op>;
    switch (op) {
      case Op::Broadcast: return elementwise<Op::Copy>;
      case Op::Gather: return gather;
      case Op::ScatterAdd: return scatter_add;
      case Op::MatVec:
        return [](const KernelArguments& args) { (args.guarded ? mat_vec<true> : mat_vec<false>)(args); };
      case Op::VecMat:
        return [](const KernelArguments& args) { (args.guarded ? vec_mat<true> : vec_mat<false>)(args); };
      case Op::Sum: return reduce<Op::Sum>;
      case Op::Dot: return reduce<Op::Dot>;
      case Op::Maximum: return reduce<Op::Maximum>;
      case Op::Cumsum:
      case Op::ReverseCumsum: return prefix_sum;
      default: return nullptr;
    }
  }

  static V load_first(const double* from, std::int64_t count, double filler) {
    Lanes lanes;
    for (std::int64_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : filler;
    return V::load(lanes.data());
  }

  static void store_first(V value, double* to, std::int64_t count) {
    Lanes lanes;
    value.store(lanes.data());
    for (std::int64_t i = 0; i < kLanes; ++i) {
      if (i < count) to[i] = lanes[i];
    }
  }

  /// Folds the lanes with a binary op, in a fixed order.
  template <Op op>
  static double across_lanes(V value) {
    Lanes lanes;
    value.store(lanes.data());
    V total(lanes[0]);
    for (std::int64_t i = 1; i < kLanes; ++i) total = ir::evaluate(op, total, V(lanes[i]), total);
    total.store(lanes.data());
    return lanes[0];
  }

  template <Op op>
  static void elementwise(const KernelArguments& args) {
    constexpr std::size_t kArity = ir::info(op).arity;
    // A scalar operand is a vector that does not advance. Masking its position keeps this to one loop for each op.
    std::array<Lanes, kArity> repeated;
    std::array<const double*, 3> in{};
    std::array<std::int64_t, 3> advance{};
    for (std::size_t k = 0; k < kArity; ++k) {
      if (!args.streams[k]) V(*args.in[k]).store(repeated[k].data());
      in[k] = args.streams[k] ? args.in[k] : repeated[k].data();
      advance[k] = args.streams[k] ? -1 : 0;
    }
    double* out = args.out;
    const std::int64_t rows = args.rows;
    const bool is_short = rows < kLanes;
    if (is_short) {
      if (rows == 0) return;
      for (std::size_t k = 0; k < kArity; ++k) {
        load_first(in[k], rows, *in[k]).store(repeated[k].data());
        in[k] = repeated[k].data();
      }
    }
    Lanes result;
    if (is_short) out = result.data();

    const auto compute = [&](std::int64_t row) __attribute__((always_inline)) {
      const auto operand = [&](std::size_t k) { return k < kArity ? V::load(in[k] + (row & advance[k])) : V(0); };
      ir::evaluate(op, operand(0), operand(1), operand(2)).store(out + row);
    };
    // The last vector goes back over rows that are done, which is cheaper than a partial one.
    const std::int64_t last = is_short ? 0 : rows - kLanes;
    for (std::int64_t row = 0; row < last; row += kLanes) compute(row);
    compute(last);
    if (is_short) store_first(V::load(out), args.out, rows);
  }

  template <Op op>
  static void reduce(const KernelArguments& args) {
    constexpr Op kJoin = ir::join_op(op);
    constexpr double kIdentity = ir::identity(op);
    constexpr std::int64_t kChains = 4;  // Independent accumulators, to hide the latency of the additions.
    const double* a = args.in[0];
    const double* b = op == Op::Dot ? args.in[1] : a;
    const auto take = [](V total, V x, V y) {
      return op == Op::Dot ? mul_add(x, y, total) : ir::evaluate(kJoin, total, x, x);
    };

    V total(kIdentity);
    const std::int64_t block = ir::block_rows(args.rows);
    for (std::int64_t row = 0; row < args.rows;) {
      const std::int64_t end = args.rows - row < block ? args.rows : row + block;
      std::array<V, kChains> chains{V(kIdentity), V(kIdentity), V(kIdentity), V(kIdentity)};
      while (row + kChains * kLanes <= end) {
        for (V& chain : chains) {
          chain = take(chain, V::load(a + row), V::load(b + row));
          row += kLanes;
        }
      }
      for (; row + kLanes <= end; row += kLanes) chains[0] = take(chains[0], V::load(a + row), V::load(b + row));
      if (row < end) {
        chains[1] = take(chains[1], load_first(a + row, end - row, kIdentity), load_first(b + row, end - row, 0));
      }
      for (const V& chain : chains) total = ir::evaluate(kJoin, total, chain, chain);
      row = end;
    }
    *args.out = across_lanes<kJoin>(total);
  }

  static void gather(const KernelArguments& args) {
    const auto* index = reinterpret_cast<const ir::BoundIndex*>(args.in[1]);
    for (std::int64_t row = 0; row < args.rows; ++row) args.out[row] = args.in[0][index[row]];
  }

  static void scatter_add(const KernelArguments& args) {
    const auto* index = reinterpret_cast<const ir::BoundIndex*>(args.in[1]);
    for (std::int64_t i = 0; i < args.extent; ++i) args.out[i] = 0;
    for (std::int64_t row = 0; row < args.rows; ++row) args.out[index[row]] += args.in[0][row];
  }

  static void prefix_sum(const KernelArguments& args) {
    double total = -0.0;
    for (std::int64_t i = 0; i < args.rows; ++i) {
      const std::int64_t row = args.op == Op::Cumsum ? i : args.rows - 1 - i;
      args.out[row] = total += args.in[0][row];
    }
  }

  template <bool guarded>
  static V add_product(V total, V a, V b) {
    return guarded ? total + ir::evaluate(Op::GuardedMul, a, b, b) : mul_add(a, b, total);
  }

  /// As many vectors of a panel as stay in registers.
  static constexpr std::int64_t kStrip = ir::kPanelRows / kLanes < 8 ? ir::kPanelRows / kLanes : 8;

  template <bool guarded>
  static void mat_vec(const KernelArguments& args) {
    for (std::int64_t row = 0; row < args.rows; row += kStrip * kLanes) {
      const double* strip = args.in[1] + ir::matrix_offset(row, 0, args.extent);
      std::array<V, kStrip> totals;
      for (std::int64_t column = 0; column < args.extent; ++column, strip += ir::kPanelRows) {
        const V factor(args.in[0][column]);
        for (std::int64_t i = 0; i < kStrip; ++i) {
          totals[i] = add_product<guarded>(totals[i], V::load(strip + i * kLanes), factor);
        }
      }
      for (std::int64_t i = 0; i < kStrip; ++i) {
        const std::int64_t at = row + i * kLanes;
        if (at + kLanes <= args.rows) {
          totals[i].store(args.out + at);
        } else if (at < args.rows) {
          store_first(totals[i], args.out + at, args.rows - at);
        }
      }
    }
  }

  template <bool guarded>
  static void vec_mat(const KernelArguments& args) {
    // A chunk of the vector stays in the nearest cache while all columns go by.
    constexpr std::int64_t kChunk = 2048;
    for (std::int64_t column = 0; column < args.extent; ++column) args.out[column] = 0;
    for (std::int64_t begin = 0; begin < args.rows; begin += kChunk) {
      const std::int64_t end = args.rows - begin < kChunk ? args.rows : begin + kChunk;
      for (std::int64_t column = 0; column < args.extent; ++column) {
        const auto entries = [&](std::int64_t row) { return args.in[1] + ir::matrix_offset(row, column, args.extent); };
        std::array<V, kStrip> totals;
        std::int64_t row = begin;
        for (; row + kStrip * kLanes <= end; row += kStrip * kLanes) {
          const double* strip = entries(row);
          for (std::int64_t i = 0; i < kStrip; ++i) {
            totals[i] =
                add_product<guarded>(totals[i], V::load(strip + i * kLanes), V::load(args.in[0] + row + i * kLanes));
          }
        }
        V total(0);
        for (const V& part : totals) total = total + part;
        for (; row < end; row += kLanes) {
          total = add_product<guarded>(total, V::load(entries(row)), load_first(args.in[0] + row, end - row, 0));
        }
        args.out[column] += across_lanes<Op::Add>(total);
      }
    }
  }
};

}  // namespace vecfuse::interp
