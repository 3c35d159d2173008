#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <vector>

#include "ir/plan/backend.hpp"
#include "jit/tiling/host.hpp"

// How a loop stage is cut up for one CPU.
//
// A CPU overlaps the iterations of a loop only as far as its scheduler can see, which is less than one iteration of a
// long body. So such a body is cut into *subloops*: short loops that take turns on a *tile* of rows, and hand values on
// through *slots*, arrays of a tile's length that stay in the first cache.
namespace vecfuse::jit {

using ir::NodeId;
using ir::Op;

inline constexpr int kLineDoubles = ir::Block::kLineDoubles;

/// Four vectors of a polynomial then fill the registers, so it gets a subloop to itself.
inline bool has_few_registers(const Host& host) { return host.registers <= 16; }

struct TileOp {
  enum class Action : std::uint8_t {
    // As in ir::Step.
    Load,
    Compute,
    Store,
    Reduce,

    Reload,     ///< A Load of what was loaded before, in place of holding it in a register.
    Prefetch,   ///< The next tile of what another subloop loads.
    LoadSlot,   ///< From a slot.
    StoreSlot,  ///< In a slot.
  };

  Action action;
  ir::NodeId node;
  int slot = 0;
};

struct Subloop {
  enum class Kind : std::uint8_t {
    Rows,
    Strips,     ///< Has gathers or scatters by a strip-invariant index. See ir/specialise/row_order.hpp.
    MatVec,     ///< One, or two with the same matrix, each with its StoreSlot.
    VecMat,     ///< The same, each after its LoadSlot.
    StreamOut,  ///< A LoadSlot and its Store, past the caches; and perhaps a Prefetch.
  };

  Kind kind = Kind::Rows;
  std::vector<TileOp> tile_ops{};
  int vectors = 1;       ///< In one iteration. LLVM splits the wide values that result, which interleaves the vectors.
  int accumulators = 1;  ///< Vectors for each reduction.
  bool prefetches = false;
  /// It computes for so long that memory would stand idle, so it asks for the next tile of all the loop's inputs.
  bool fetches_next_tile = false;
  /// Whether rows past the last would do harm. If not, it may run on into the padding of its arrays.
  bool needs_exact_end = true;
};

struct LoopShape {
  static constexpr std::int64_t kStackDoubles = 2048;
  /// The factors of a LogProduct are at most 2, so this many in one lane cannot overflow.
  static constexpr std::int64_t kMostFactors = std::numeric_limits<double>::max_exponent - 1;

  std::vector<Subloop> subloops;
  std::int64_t tile_rows = 0;  ///< At most; a multiple of ir::kPanelRows. 0 if one subloop runs through all the rows.
  int slots = 0;
  bool slots_on_stack = false;           ///< So that more rows never need more scratch memory for them.
  bool is_outlined = false;              ///< The body is so long that each subloop is a function of its own.
  std::set<NodeId> taken_as_they_are{};  ///< The values that a VecMat or a StreamOut reads from their slots.

  std::int64_t work_for_slots() const { return slots_on_stack ? 0 : slot_offset(slots); }
  /// In doubles. A slot has room for a panel after it, and for a line before it.
  std::int64_t slot_offset(int slot) const;
};

LoopShape shape_loop(const ir::Plan& plan, const ir::Stage& stage, const Host& host);

/// The Gather or ScatterAdd is by an index that is strip-invariant.
bool is_strip_invariant(const ir::Plan& plan, ir::NodeId id);
/// The same for an index that is uniform.
bool is_uniform(const ir::Plan& plan, ir::NodeId id);
/// The reduction collects a vector of partial sums for each element of its result.
bool sums_by_lane(const ir::Plan& plan, ir::NodeId id);

}  // namespace vecfuse::jit
