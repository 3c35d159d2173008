#include "jit/tiling/subloops.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/plan/schedule.hpp"
#include "jit/tiling/order.hpp"
#include "jit/tiling/slots.hpp"

namespace vecfuse::jit {
namespace {

using Action = TileOp::Action;

// Measured on the models and on long chains.
constexpr std::int64_t kShortestTile = 128;
constexpr std::int64_t kLongestTile = 256;
constexpr int kMostStreams = 24;  // More are beyond the second cache's prefetcher.
constexpr int kManyStreams = 8;
// In the instructions of ir::OpInfo, the most that a subloop holds:
constexpr int kPlainCost = 80;
constexpr int kPolynomialCost = 30;  // with a polynomial at its end,
constexpr int kLeadInCost = 12;      // or before a polynomial that is longer than that by itself,
constexpr int kLeadOutCost = 24;     // and with plain work after a polynomial,
constexpr int kDividingCost = 34;    // which may take in a division.
constexpr int kLongChain = 16;       // In additions.
// In tile ops.
constexpr std::size_t kHugeBody = 1500;
constexpr std::size_t kLongBody = 500;
constexpr std::size_t kLongestReordered = 300;  // Finding the order takes quadratic time.
constexpr std::size_t kShortBody = 14;
constexpr std::size_t kVeryShortBody = 6;
// In one function.
constexpr std::size_t kMostSubloops = 32;

static_assert(kLongestTile <= LoopShape::kMostFactors);

bool uses_divider(Op op, const Host& host) {
  const bool by_table = host.has_avx512 && (op == Op::Log || op == Op::Log1p);
  return ir::has_trait(op, ir::kDivides) && !by_table;
}

/// Each wants another kind of loop, so no two share a subloop.
enum class Work : std::uint8_t {
  Plain,
  Indexed,     ///< Goes lane by lane.
  Polynomial,  ///< A long chain of dependent instructions.
  Call,        ///< Spills every vector register.
  Matrix,
};

class LoopFission {
 public:
  LoopFission(const ir::Plan& plan, const ir::Stage& stage, const Host& host)
      : plan_(plan), program_(plan.program), stage_(stage), host_(host) {}

  LoopShape run() {
    cut(reordered(list_tile_ops()));
    shape_.slots = assign_slots(shape_.subloops);
    for (Subloop& subloop : shape_.subloops) {
      choose_loop(subloop);
      if (subloop.kind != Subloop::Kind::VecMat && subloop.kind != Subloop::Kind::StreamOut) continue;
      for (const TileOp tile_op : subloop.tile_ops) shape_.taken_as_they_are.insert(tile_op.node);
    }
    const bool multiplies =
        std::ranges::any_of(stage_.steps, [this](ir::Step step) { return op(step.node) == Op::LogProduct; });
    shape_.is_outlined = shape_.subloops.size() > kMostSubloops || stage_.steps.size() > kHugeBody;
    // What is done for a long loop needs all its subloops in one function.
    const bool is_long = plan_.variant.long_sizes.contains(stage_.size) && !shape_.is_outlined;
    const auto polynomial = std::ranges::find_if(shape_.subloops, [this](const Subloop& subloop) {
      return subloop.vectors * host_.lanes >= kLineDoubles && has(subloop, Work::Polynomial);
    });
    if (polynomial != shape_.subloops.end()) polynomial->fetches_next_tile = shape_.subloops.size() > 1 && is_long;
    if (shape_.subloops.size() > 1 || multiplies) {
      constexpr std::int64_t kFirstCacheDoubles = 2048;
      const std::int64_t fitting = kFirstCacheDoubles / std::max(shape_.slots, 1) & -ir::kPanelRows;
      shape_.tile_rows = std::clamp<std::int64_t>(fitting, kShortestTile, kLongestTile);
      // Reading and streaming must take turns often enough for the CPU to overlap them.
      if (std::ranges::count(shape_.subloops, Subloop::Kind::StreamOut, &Subloop::kind) > 0)
        shape_.tile_rows = ir::kPanelRows;
    }
    // Not for a short loop: running on past its end into what the stack holds could be slowed by subnormals.
    shape_.slots_on_stack = is_long && shape_.slots > 0 && shape_.slot_offset(shape_.slots) <= LoopShape::kStackDoubles;
    return std::move(shape_);
  }

 private:
  Op op(NodeId id) const { return program_[id].op; }

  /// Too few rows for iterations to overlap in any case.
  bool is_tiny() const { return ir::is_short(program_.sizes[stage_.size]); }

  /// The stage's work without its loads. Products with a matrix go first and last, where they split nothing.
  std::vector<TileOp> list_tile_ops() {
    std::vector<TileOp> tile_ops;
    std::unordered_set<NodeId> deferred;
    for (const auto [action, id] : stage_.steps) {
      switch (action) {
        case ir::Step::Action::Load: loaded_.insert(id); break;
        case ir::Step::Action::Compute: tile_ops.push_back({Action::Compute, id}); break;
        case ir::Step::Action::Store: tile_ops.push_back({Action::Store, id}); break;
        case ir::Step::Action::Reduce: tile_ops.push_back({Action::Reduce, id}); break;
      }
      if (action == ir::Step::Action::Compute && op(id) == Op::SelectOrCall) deferred.insert(program_[id].args[2]);
    }
    // Each subloop makes its own broadcasts, which cost nothing.
    std::erase_if(tile_ops, [&](TileOp tile_op) {
      return tile_op.action == Action::Compute &&
             (deferred.contains(tile_op.node) || op(tile_op.node) == Op::Broadcast);
    });
    std::ranges::stable_sort(tile_ops, {}, [this](TileOp tile_op) {
      if (work_of(tile_op) != Work::Matrix) return std::pair(0, NodeId{});
      return std::pair(op(tile_op.node) == Op::MatVec ? -1 : 1, program_[tile_op.node].args[1]);
    });
    return tile_ops;
  }

  /// The -|x| before an `exp` is one instruction, and x is mostly needed afterwards too. So the three ops stay
  /// together.
  void tie_to_its_operand(NodeId exp) {
    const NodeId negation = program_[exp].args[0];
    const NodeId magnitude = program_[negation].args[0];
    if (op(negation) != Op::Neg || op(magnitude) != Op::Abs || loaded_.contains(negation) ||
        loaded_.contains(magnitude))
      return;
    heads_.insert(magnitude);
    tied_.insert({negation, exp});
  }

  bool is_head(TileOp tile_op) const { return tile_op.action == Action::Compute && heads_.contains(tile_op.node); }
  bool is_tied(TileOp tile_op) const { return tile_op.action == Action::Store || tied_.contains(tile_op.node); }

  /// Moves plain work to that side of each polynomial where it leaves fewer values to hand on.
  std::vector<TileOp> reordered(const std::vector<TileOp>& tile_ops) {
    if (is_tiny() || tile_ops.size() > kLongestReordered || !has_few_registers(host_)) return tile_ops;
    for (const auto [action, id, slot] : tile_ops) {
      if (op(id) == Op::ExpNonPositive) tie_to_its_operand(id);
    }
    std::vector<BodyOp> body;
    std::unordered_map<NodeId, std::size_t> positions;
    for (const TileOp tile_op : tile_ops) {
      using enum BodyOp::Freedom;
      const Work work = work_of(tile_op);
      BodyOp next{work == Work::Plain ? Movable : Fixed};
      if (work == Work::Polynomial) next.freedom = Cut;
      if (is_tied(tile_op)) next.freedom = Tied;
      for (const NodeId id : reads(tile_op)) {
        if (const auto found = positions.find(id); found != positions.end()) next.operands.push_back(found->second);
      }
      positions.emplace(tile_op.node, body.size());
      body.push_back(std::move(next));
    }
    std::vector<TileOp> result;
    for (const std::size_t position : order_for_cuts(body)) result.push_back(tile_ops[position]);
    return result;
  }

  Work work_of(TileOp tile_op) const {
    if (tile_op.action != Action::Compute && tile_op.action != Action::Reduce) return Work::Plain;
    const Op what = op(tile_op.node);
    if (ir::maps_rows(what)) return what == Op::MatVec || what == Op::VecMat ? Work::Matrix : Work::Indexed;
    if (ir::category(what) == ir::Category::Elementary || is_head(tile_op)) return Work::Polynomial;
    return ir::category(what) == ir::Category::Library ? Work::Call : Work::Plain;
  }

  /// The values of the same row that the tile op reads.
  std::vector<NodeId> reads(TileOp tile_op) const {
    if (tile_op.action == Action::Store) return {tile_op.node};
    std::vector<NodeId> values;
    const ir::Node& node = program_[tile_op.node];
    for (std::size_t k = 0; k < node.operands().size(); ++k) {
      if (node.op == Op::SelectOrCall && k == 2) {
        std::ranges::copy(reads({Action::Compute, node.args[k]}), std::back_inserter(values));
      } else if (ir::reads_by_row(program_, node, k)) {
        values.push_back(node.args[k]);
      }
    }
    return values;
  }

  /// The subloop is one product so far, whose loads of the matrix can serve this one too.
  bool shares_matrix(NodeId product) const {
    const std::vector<TileOp>& tile_ops = shape_.subloops.back().tile_ops;
    const NodeId last = tile_ops.back().node;
    return work_ == Work::Matrix && op(last) == op(product) && program_[last].args[1] == program_[product].args[1] &&
           std::ranges::count(tile_ops, tile_ops.back().action, &TileOp::action) == 1;
  }

  /// The divider works beside the other units, so a polynomial that leaves it idle hides a division.
  int lead_out_cost() const {
    const auto divides = [this](TileOp tile_op) {
      return tile_op.action == Action::Compute && uses_divider(op(tile_op.node), host_);
    };
    const bool hides = std::ranges::count_if(shape_.subloops.back().tile_ops, divides) <= 1;
    return hides ? kDividingCost : kLeadOutCost;
  }

  bool ends_subloop(TileOp tile_op, int next_cost) const {
    const Work next = work_of(tile_op);
    if (next == Work::Matrix) return !shares_matrix(tile_op.node);
    if (work_ == Work::Matrix) return true;
    if (is_tiny() && stage_.steps.size() <= kLongBody) return false;
    if (next != Work::Plain && work_ != Work::Plain && next != work_) return true;
    if (streams_ >= kMostStreams) return true;
    if (has_few_registers(host_) && (next == Work::Polynomial || work_ == Work::Polynomial))
      return work_ == Work::Polynomial || cost_ > kLeadInCost;
    // Plain work overlaps well by itself, and a cut in it leaves many values to hand on.
    if (next == Work::Polynomial) return cost_ + next_cost > kPolynomialCost && cost_ > kLeadInCost;
    return cost_ + next_cost > (work_ == Work::Polynomial ? lead_out_cost() : kPlainCost);
  }

  bool streams_out(TileOp tile_op) const {
    return tile_op.action == Action::Store && plan_.variant.streams && !is_tiny() &&
           plan_.buffers[plan_.places[tile_op.node].buffer].space == ir::Buffer::Space::Result;
  }

  /// The streamed results of a subloop leave one after another, each with an input arriving meanwhile.
  void finish_subloop() {
    if (streamed_.empty()) return;
    std::vector<TileOp> loads = shape_.subloops.back().tile_ops;
    std::erase_if(loads, [](TileOp tile_op) { return tile_op.action != Action::Load; });
    for (std::size_t k = 0; k < streamed_.size(); ++k) {
      shape_.subloops.push_back(
          {Subloop::Kind::StreamOut, {{Action::LoadSlot, streamed_[k]}, {Action::Store, streamed_[k]}}});
      if (k < loads.size()) shape_.subloops.back().tile_ops.push_back({Action::Prefetch, loads[k].node});
    }
    streamed_.clear();
  }

  void start_subloop() {
    finish_subloop();
    shape_.subloops.emplace_back();
    at_hand_.clear();
    work_ = Work::Plain;
    cost_ = streams_ = 0;
  }

  void append(TileOp tile_op) {
    shape_.subloops.back().tile_ops.push_back(tile_op);
    at_hand_.insert(tile_op.node);
    streams_ += tile_op.action == Action::Load || tile_op.action == Action::Store;
    made_.insert(tile_op.node);
  }

  void fetch(NodeId id) {
    if (at_hand_.contains(id)) return;
    if (loaded_.contains(id)) return append({Action::Load, id});
    append({op(id) == Op::Broadcast ? Action::Compute : Action::LoadSlot, id});
  }

  void cut(const std::vector<TileOp>& tile_ops) {
    start_subloop();
    for (const TileOp tile_op : tile_ops) {
      const Work work = work_of(tile_op);
      const int its_cost = tile_op.action == Action::Store ? 0 : ir::info(op(tile_op.node)).instructions;
      const bool is_vec_mat = tile_op.action == Action::Reduce && op(tile_op.node) == Op::VecMat;
      if (streams_out(tile_op)) {
        make_for_slot(tile_op.node);
        streamed_.push_back(tile_op.node);
        continue;
      }
      if (is_vec_mat) make_for_slot(program_[tile_op.node].args[0]);
      const bool follows_its_value =
          is_tied(tile_op) && work_ != Work::Matrix && (op(tile_op.node) != Op::Broadcast || streams_ < kMostStreams);
      const int next_cost = is_head(tile_op) ? ir::info(Op::ExpNonPositive).instructions + 2 : its_cost;
      if (!shape_.subloops.back().tile_ops.empty() && !follows_its_value && ends_subloop(tile_op, next_cost))
        start_subloop();
      const std::vector<NodeId> operands = reads(tile_op);
      for (const NodeId id : operands) {
        // A regression's columns are needed at both ends of the body, and would crowd out its accumulators.
        const bool reloads = op(tile_op.node) == Op::Dot && operands.front() != operands.back() && loaded_.contains(id);
        if (is_vec_mat) {
          append({Action::LoadSlot, id});
        } else if (reloads && at_hand_.contains(id)) {
          append({Action::Reload, id});
        } else {
          fetch(id);
        }
      }
      append(tile_op);
      if (work != Work::Plain) work_ = work;
      cost_ += its_cost;
    }
    finish_subloop();
  }

  /// For a subloop that can take its vector only from a slot.
  void make_for_slot(NodeId vector) {
    if (made_.contains(vector)) return;
    if (work_ == Work::Matrix) start_subloop();
    fetch(vector);
  }

  bool needs_exact_end(TileOp tile_op) const {
    if (tile_op.action == Action::Load) {
      const ir::Buffer::Space space = plan_.buffers[plan_.places[tile_op.node].buffer].space;
      return space != ir::Buffer::Space::Bound && space != ir::Buffer::Space::Scratch;
    }
    if (tile_op.action == Action::Compute)
      return work_of(tile_op) == Work::Call || op(tile_op.node) == Op::SelectOrCall;
    return tile_op.action != Action::Reload && tile_op.action != Action::LoadSlot &&
           tile_op.action != Action::StoreSlot;
  }

  bool has(const Subloop& subloop, Work work) const {
    return std::ranges::any_of(subloop.tile_ops, [&](TileOp tile_op) { return work_of(tile_op) == work; });
  }

  /// Of dependent ops in one row, in additions.
  int longest_chain(const Subloop& subloop) const {
    std::unordered_map<NodeId, int> ready;
    int longest = 0;
    for (const TileOp tile_op : subloop.tile_ops) {
      if (tile_op.action != Action::Compute) continue;
      int start = 0;
      for (const NodeId operand : reads(tile_op)) start = std::max(start, ready[operand]);
      longest = std::max(longest, ready[tile_op.node] = start + ir::info(op(tile_op.node)).latency);
    }
    return longest;
  }

  /// With few registers a second vector spills, which only a long chain or a wait for memory makes up for.
  bool pays_for_two_vectors(const Subloop& subloop) const {
    if (subloop.prefetches && plan_.variant.long_sizes.contains(stage_.size)) return true;
    return shape_.subloops.size() > 1 && (!has_few_registers(host_) || longest_chain(subloop) >= kLongChain);
  }

  void choose_loop(Subloop& subloop) const {
    if (subloop.kind == Subloop::Kind::StreamOut) return;
    const auto count = [&](auto predicate) { return std::ranges::count_if(subloop.tile_ops, predicate); };
    if (has(subloop, Work::Matrix)) {
      subloop.kind =
          subloop.tile_ops.front().action == Action::LoadSlot ? Subloop::Kind::VecMat : Subloop::Kind::MatVec;
      return;
    }
    if (count([this](TileOp tile_op) {
          return work_of(tile_op) == Work::Indexed && is_strip_invariant(plan_, tile_op.node);
        }) > 0) {
      subloop.kind = Subloop::Kind::Strips;
    }
    subloop.needs_exact_end = count([this](TileOp tile_op) { return needs_exact_end(tile_op); }) > 0;
    // The first cache's own prefetcher follows only a few streams, and none that is only written. With this many,
    // asking for lines ahead nearly halves the time of a loop whose data lies in the second cache.
    subloop.prefetches = count([](TileOp tile_op) {
                           return tile_op.action == Action::Load || tile_op.action == Action::Store;
                         }) >= kManyStreams;
    // More lanes of these are only more to compile, and of a huge body too much more.
    if (has(subloop, Work::Indexed) || has(subloop, Work::Call) || is_tiny() || stage_.steps.size() > kHugeBody) return;

    const auto reductions = std::ranges::count(subloop.tile_ops, Action::Reduce, &TileOp::action);
    if (has(subloop, Work::Polynomial)) {
      subloop.vectors = 4;
    } else if (reductions > 0 && subloop.tile_ops.size() <= kVeryShortBody) {
      subloop.vectors = subloop.accumulators = 4;  // Or it would wait for its own accumulator.
    } else if (reductions > 0 && reductions <= host_.registers / 4 && subloop.tile_ops.size() <= kShortBody) {
      subloop.vectors = subloop.accumulators = 2;
    } else if (host_.registers < 32 && std::ranges::count(subloop.tile_ops, Action::Reload, &TileOp::action) > 0) {
      // A regression is bound by its loads. Two vectors share those of the coefficients that got no register.
      subloop.vectors = 2;
      subloop.prefetches = false;
    } else if (pays_for_two_vectors(subloop)) {
      subloop.vectors = std::clamp(kLineDoubles / host_.lanes, 1, 2);  // Loads are prefetched only a line at a time.
    }
  }

  const ir::Plan& plan_;
  const ir::Program& program_;
  const ir::Stage& stage_;
  const Host& host_;
  LoopShape shape_;
  std::unordered_set<NodeId> loaded_;
  std::unordered_set<NodeId> heads_;  ///< The |x| of each exp(-|x|), and
  std::unordered_set<NodeId> tied_;   ///< its other two ops.
  std::unordered_set<NodeId> made_;   ///< By some subloop so far.

  // Of the subloop being filled.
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
  return LoopFission(plan, stage, host).run();
}

bool is_strip_invariant(const ir::Plan& plan, NodeId id) {
  return ir::maps_rows(plan.program[id].op) && plan.variant.strip_invariant.contains(map_input(plan, id));
}

bool is_uniform(const ir::Plan& plan, NodeId id) {
  return ir::maps_rows(plan.program[id].op) && plan.variant.uniform.contains(map_input(plan, id));
}

bool sums_by_lane(const ir::Plan& plan, NodeId id) {
  const Op op = plan.program[id].op;
  return op == Op::VecMat || (op == Op::ScatterAdd && plan.variant.conflicting.contains(map_input(plan, id)));
}

}  // namespace vecfuse::jit
