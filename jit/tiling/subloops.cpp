#include "jit/tiling/subloops.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "ir/plan/backend.hpp"
#include "ir/plan/schedule.hpp"
#include "jit/tiling/slots.hpp"

namespace vecfuse::jit {
namespace {

using ir::NodeId;
using ir::Op;
using Action = Move::Action;

constexpr int kLineDoubles = ir::Block::kLineDoubles;

// Measured on the models and on long chains.
constexpr std::int64_t kShortestTile = 128;
constexpr std::int64_t kLongestTile = 256;  // It also keeps a running product, whose factors are at most 2, in range.
constexpr int kMostStreams = 24;            // More are beyond the second cache's prefetcher.
constexpr int kManyStreams = 8;
// In `cost`, the most that a phase holds:
constexpr int kPlainCost = 80;
constexpr int kPolynomialCost = 30;  // with a polynomial at its end,
constexpr int kLeadInCost = 12;      // or before a polynomial that is longer than that by itself,
constexpr int kLeadOutCost = 24;     // and with plain work after a polynomial,
constexpr int kDividingCost = 34;    // which may take in a division.
// In moves.
constexpr std::size_t kHugeBody = 1500;
constexpr std::size_t kShortBody = 14;
constexpr std::size_t kVeryShortBody = 6;

/// Roughly, in vector instructions.
int cost(Op op) {
  switch (op) {
    case Op::Copy:
    case Op::Broadcast: return 0;
    case Op::GuardedMul:
    case Op::GuardedDiv:
    case Op::Div:
    case Op::Sqrt: return 4;
    case Op::Gather:
    case Op::ScatterAdd: return 8;
    case Op::Log1pUnit:
    case Op::ExpNonPositive: return 18;
    case Op::Exp:
    case Op::Expm1: return 24;
    case Op::Log:
    case Op::LogLess:
    case Op::Log1p: return 36;
    default: return ir::category(op) == ir::Category::Library ? 36 : 1;
  }
}

bool uses_divider(Op op, const Host& host) {
  if (op == Op::Log || op == Op::Log1p) return !host.has_avx512;
  return op == Op::Div || op == Op::GuardedDiv || op == Op::Sqrt || op == Op::Log1pUnit || op == Op::LogLess;
}

/// Each wants another kind of loop, so no two share a phase.
enum class Work : std::uint8_t {
  Plain,
  Indexed,     ///< Goes lane by lane.
  Polynomial,  ///< A long chain of dependent instructions.
  Call,        ///< Spills every vector register.
  Matrix,
};

class Shaper {
 public:
  Shaper(const ir::Plan& plan, const ir::Stage& stage, const Host& host)
      : plan_(plan), program_(plan.program), stage_(stage), host_(host) {}

  LoopShape run() {
    cut(list_moves());
    shape_.slots = assign_slots(shape_.phases);
    bool multiplies = false;
    for (Phase& phase : shape_.phases) {
      choose_loop(phase);
      multiplies |= std::ranges::count(phase.moves, Action::LogProduct, &Move::action) > 0;
    }
    const bool is_long = plan_.variant.long_sizes.contains(stage_.size);
    const auto polynomial = std::ranges::find_if(shape_.phases, [this](const Phase& phase) {
      return phase.vectors * host_.lanes >= kLineDoubles && has(phase, Work::Polynomial);
    });
    if (polynomial != shape_.phases.end()) polynomial->fetches_next_tile = shape_.phases.size() > 1 && is_long;
    if (shape_.phases.size() > 1 || multiplies) {
      constexpr std::int64_t kFirstCacheDoubles = 2048;
      const std::int64_t fitting = kFirstCacheDoubles / std::max(shape_.slots, 1) & -ir::kPanelRows;
      shape_.tile_rows = std::clamp<std::int64_t>(fitting, kShortestTile, kLongestTile);
      // Reading and streaming must take turns often enough for the CPU to overlap them.
      if (std::ranges::count(shape_.phases, Phase::Kind::StreamOut, &Phase::kind) > 0)
        shape_.tile_rows = ir::kPanelRows;
    }
    // Not for a short loop: running on past its end into what the stack holds could be slowed by subnormals.
    shape_.slots_on_stack = is_long && shape_.slots > 0 && shape_.slot_offset(shape_.slots) <= LoopShape::kStackDoubles;
    return std::move(shape_);
  }

 private:
  Op op(NodeId id) const { return program_[id].op; }

  /// Too few rows for iterations to overlap in any case.
  bool is_tiny() const {
    const Size& rows = program_.sizes[stage_.size];
    return rows.is_constant() && rows.constant() <= 16;
  }

  /// The stage's work without its loads. Products with a matrix go first and last, where they split nothing.
  std::vector<Move> list_moves() {
    std::unordered_map<NodeId, int> uses;
    for (const auto [action, id] : stage_.steps) {
      if (action == ir::Step::Action::Load) loaded_.insert(id);
      if (action == ir::Step::Action::Store) ++uses[id];
      if (action != ir::Step::Action::Compute && action != ir::Step::Action::Reduce) continue;
      for (const NodeId operand : program_[id].operands()) ++uses[operand];
    }
    std::unordered_set<NodeId> absorbed;
    const auto absorbs = [&](NodeId id) {
      return uses[id] == 1 && !loaded_.contains(id) && !program_[id].is_scalar() && absorbed.insert(id).second;
    };
    std::vector<Move> moves;
    for (const auto [action, id] : stage_.steps) {
      if (action == ir::Step::Action::Load) continue;
      const auto& args = program_[id].args;
      Move move{static_cast<Action>(action), id};
      if (op(id) == Op::Sum && op(args[0]) == Op::Log1pUnit && !is_tiny() && absorbs(args[0])) {
        move.action = Action::LogProduct;
      } else if (move.action == Action::Compute && op(id) == Op::Select &&
                 ir::category(op(args[2])) == ir::Category::Library && absorbs(args[2])) {
        move.action = Action::Patch;
      }
      moves.push_back(move);
    }
    // Each phase makes its own broadcasts, which cost nothing.
    std::erase_if(moves, [&](Move move) {
      return move.action == Action::Compute && (absorbed.contains(move.node) || op(move.node) == Op::Broadcast);
    });
    std::ranges::stable_sort(moves, {}, [this](Move move) {
      if (work_of(move) != Work::Matrix) return std::pair(0, NodeId{});
      return std::pair(op(move.node) == Op::MatVec ? -1 : 1, program_[move.node].args[1]);
    });
    return moves;
  }

  Work work_of(Move move) const {
    if (move.action != Action::Compute && move.action != Action::Reduce) return Work::Plain;
    const Op what = op(move.node);
    if (ir::maps_rows(what)) return what == Op::MatVec || what == Op::VecMat ? Work::Matrix : Work::Indexed;
    if (ir::category(what) == ir::Category::Elementary) return Work::Polynomial;
    return ir::category(what) == ir::Category::Library ? Work::Call : Work::Plain;
  }

  /// The values of the same row that the move reads.
  std::vector<NodeId> reads(Move move) const {
    if (move.action == Action::Store) return {move.node};
    std::vector<NodeId> values;
    const auto add_operands = [&](NodeId id, std::size_t count) {
      for (std::size_t k = 0; k < count; ++k) {
        if (ir::reads_by_row(program_, program_[id], k)) values.push_back(program_[id].args[k]);
      }
    };
    const std::size_t arity = ir::info(op(move.node)).arity;
    const bool absorbs_last = move.action == Action::Patch || move.action == Action::LogProduct;
    add_operands(move.node, absorbs_last ? arity - 1 : arity);
    if (const NodeId last = program_[move.node].args[arity - 1]; absorbs_last)
      add_operands(last, ir::info(op(last)).arity);
    return values;
  }

  /// The phase is one product so far, whose loads of the matrix can serve this one too.
  bool shares_matrix(NodeId product) const {
    const std::vector<Move>& moves = shape_.phases.back().moves;
    const NodeId last = moves.back().node;
    return work_ == Work::Matrix && op(last) == op(product) && program_[last].args[1] == program_[product].args[1] &&
           std::ranges::count(moves, moves.back().action, &Move::action) == 1;
  }

  /// The divider works beside the other units, so a polynomial that leaves it idle hides a division. That takes
  /// more registers than 16.
  int lead_out_cost() const {
    const auto divides = [this](Move move) {
      return move.action == Action::Compute && uses_divider(op(move.node), host_);
    };
    const bool hides = host_.registers > 16 && std::ranges::count_if(shape_.phases.back().moves, divides) <= 1;
    return hides ? kDividingCost : kLeadOutCost;
  }

  bool ends_phase(Move move, int next_cost) const {
    const Work next = work_of(move);
    if (next == Work::Matrix) return !shares_matrix(move.node);
    if (work_ == Work::Matrix) return true;
    if (is_tiny()) return false;
    if (next != Work::Plain && work_ != Work::Plain && next != work_) return true;
    if (streams_ >= kMostStreams) return true;
    // Plain work overlaps well by itself, and a cut in it leaves many values to hand on.
    if (next == Work::Polynomial) return cost_ + next_cost > kPolynomialCost && cost_ > kLeadInCost;
    return cost_ + next_cost > (work_ == Work::Polynomial ? lead_out_cost() : kPlainCost);
  }

  bool streams_out(Move move) const {
    return move.action == Action::Store && plan_.variant.streams && !is_tiny() &&
           plan_.buffers[plan_.places[move.node].buffer].space == ir::Buffer::Space::Result;
  }

  /// The streamed results of a phase leave one after another, each with an input arriving meanwhile.
  void finish_phase() {
    if (streamed_.empty()) return;
    std::vector<Move> loads = shape_.phases.back().moves;
    std::erase_if(loads, [](Move move) { return move.action != Action::Load; });
    for (std::size_t k = 0; k < streamed_.size(); ++k) {
      shape_.phases.push_back({Phase::Kind::StreamOut, {{Action::Take, streamed_[k]}, {Action::Store, streamed_[k]}}});
      if (k < loads.size()) shape_.phases.back().moves.push_back({Action::Prefetch, loads[k].node});
    }
    streamed_.clear();
  }

  void start_phase() {
    finish_phase();
    shape_.phases.emplace_back();
    at_hand_.clear();
    work_ = Work::Plain;
    cost_ = streams_ = 0;
  }

  void append(Move move) {
    shape_.phases.back().moves.push_back(move);
    at_hand_.insert(move.node);
    streams_ += move.action == Action::Load || move.action == Action::Store;
    made_.insert(move.node);
  }

  void fetch(NodeId id) {
    if (at_hand_.contains(id)) return;
    if (loaded_.contains(id)) return append({Action::Load, id});
    append({op(id) == Op::Broadcast ? Action::Compute : Action::Take, id});
  }

  void cut(const std::vector<Move>& moves) {
    start_phase();
    for (const Move move : moves) {
      const Work work = work_of(move);
      const int its_cost = move.action == Action::Store ? 0 : cost(op(move.node));
      const bool is_vec_mat = move.action == Action::Reduce && op(move.node) == Op::VecMat;
      if (streams_out(move)) {
        make_for_slot(move.node);
        streamed_.push_back(move.node);
        continue;
      }
      if (is_vec_mat) make_for_slot(program_[move.node].args[0]);
      const bool follows_its_value = move.action == Action::Store && work_ != Work::Matrix;
      if (!shape_.phases.back().moves.empty() && !follows_its_value && ends_phase(move, its_cost)) start_phase();
      const std::vector<NodeId> operands = reads(move);
      for (const NodeId id : operands) {
        // A regression's columns are needed at both ends of the body, and would crowd out its accumulators.
        const bool reloads = op(move.node) == Op::Dot && operands.front() != operands.back() && loaded_.contains(id);
        if (is_vec_mat) {
          append({Action::Take, id});
        } else if (reloads && at_hand_.contains(id)) {
          append({Action::Reload, id});
        } else {
          fetch(id);
        }
      }
      append(move);
      if (work != Work::Plain) work_ = work;
      cost_ += its_cost;
    }
    finish_phase();
  }

  /// For a phase that can take its vector only from a slot.
  void make_for_slot(NodeId vector) {
    if (made_.contains(vector)) return;
    if (work_ == Work::Matrix) start_phase();
    fetch(vector);
  }

  bool needs_exact_end(Move move) const {
    if (move.action == Action::Load) {
      const ir::Buffer::Space space = plan_.buffers[plan_.places[move.node].buffer].space;
      return space != ir::Buffer::Space::Bound && space != ir::Buffer::Space::Scratch;
    }
    if (move.action == Action::Compute) return work_of(move) == Work::Call;
    return move.action != Action::Reload && move.action != Action::Take && move.action != Action::Leave;
  }

  bool has(const Phase& phase, Work work) const {
    return std::ranges::any_of(phase.moves, [&](Move move) { return work_of(move) == work; });
  }

  void choose_loop(Phase& phase) const {
    if (phase.kind == Phase::Kind::StreamOut) return;
    const auto count = [&](auto predicate) { return std::ranges::count_if(phase.moves, predicate); };
    if (has(phase, Work::Matrix)) {
      phase.kind = phase.moves.front().action == Action::Take ? Phase::Kind::VecMat : Phase::Kind::MatVec;
      return;
    }
    if (count([this](Move move) { return work_of(move) == Work::Indexed && is_steady(plan_, move.node); }) > 0) {
      phase.kind = Phase::Kind::Strips;
    }
    phase.needs_exact_end = count([this](Move move) { return needs_exact_end(move); }) > 0;
    // The first cache's own prefetcher follows only a few streams, and none that is only written. With this many,
    // asking for lines ahead nearly halves the time of a loop whose data lies in the second cache.
    phase.prefetches =
        count([](Move move) { return move.action == Action::Load || move.action == Action::Store; }) >= kManyStreams;
    // More lanes of these are only more to compile, and of a huge body too much more.
    if (has(phase, Work::Indexed) || has(phase, Work::Call) || is_tiny() || stage_.steps.size() > kHugeBody) return;

    const auto reductions =
        count([](Move move) { return move.action == Action::Reduce || move.action == Action::LogProduct; });
    if (has(phase, Work::Polynomial)) {
      phase.vectors = 4;
    } else if (reductions > 0 && phase.moves.size() <= kVeryShortBody) {
      phase.vectors = phase.accumulators = 4;  // Or it would wait for its own accumulator.
    } else if (reductions > 0 && reductions <= host_.registers / 4 && phase.moves.size() <= kShortBody) {
      phase.vectors = phase.accumulators = 2;
    } else if (host_.registers < 32 && std::ranges::count(phase.moves, Action::Reload, &Move::action) > 0) {
      // A regression is bound by its loads. Two vectors share those of the coefficients that got no register.
      phase.vectors = 2;
      phase.prefetches = false;
    } else if (shape_.phases.size() > 1) {
      phase.vectors = std::clamp(kLineDoubles / host_.lanes, 1, 2);  // Loads are prefetched only a line at a time.
    }
  }

  const ir::Plan& plan_;
  const ir::Program& program_;
  const ir::Stage& stage_;
  const Host& host_;
  LoopShape shape_;
  std::unordered_set<NodeId> loaded_;
  std::unordered_set<NodeId> made_;  ///< By some phase so far.

  // Of the phase being filled.
  std::unordered_set<NodeId> at_hand_;
  Work work_ = Work::Plain;
  int cost_ = 0;
  int streams_ = 0;
  std::vector<NodeId> streamed_;
};

std::size_t map_input(const ir::Plan& plan, NodeId id) { return plan.program[plan.program[id].args[1]].input(); }

}  // namespace

std::int64_t LoopShape::slot_offset(int slot) const {
  return slots == 0 ? 0 : kLineDoubles + slot * (tile_rows + ir::kPanelRows + kLineDoubles);
}

LoopShape shape_loop(const ir::Plan& plan, const ir::Stage& stage, const Host& host) {
  return Shaper(plan, stage, host).run();
}

Op join_op(const ir::Node& reduction) { return reduction.op == Op::Maximum ? Op::Max : Op::Add; }

double identity(const ir::Node& reduction) {
  return reduction.op == Op::Maximum ? -std::numeric_limits<double>::infinity() : 0;
}

bool is_steady(const ir::Plan& plan, NodeId id) {
  return ir::maps_rows(plan.program[id].op) && plan.variant.steady.contains(map_input(plan, id));
}

bool is_uniform(const ir::Plan& plan, NodeId id) {
  return ir::maps_rows(plan.program[id].op) && plan.variant.uniform.contains(map_input(plan, id));
}

bool sums_by_lane(const ir::Plan& plan, NodeId id) {
  const Op op = plan.program[id].op;
  return op == Op::VecMat || (op == Op::ScatterAdd && plan.variant.clashing.contains(map_input(plan, id)));
}

}  // namespace vecfuse::jit
