// One loop stage as explicit vector code.

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "ir/backend.hpp"
#include "jit/emit.hpp"

namespace vecfuse::jit {
namespace {

using ir::NodeId;
using ir::Op;
using Action = ir::Step::Action;

/// Past this many steps, wider iterations would only spill registers.
constexpr std::size_t kLongBody = 200;

/// How many vectors an iteration takes. LLVM splits the wide values that result, which interleaves the vectors.
int choose_interleave(const PlanScope& scope, const ir::Stage& stage) {
  if (stage.steps.size() > kLongBody) return 1;
  const auto has = [&](auto predicate) {
    return std::ranges::any_of(
        stage.steps, [&](ir::Step step) { return step.action != Action::Load && predicate(scope.node(step.node).op); });
  };
  // These go lane by lane, so more lanes are only more to compile.
  if (has([](Op op) { return op == Op::Gather || op == Op::ScatterAdd; })) return 1;
  // Polynomials and the walk over a matrix's columns are long chains of dependent instructions.
  if (has([](Op op) { return ir::category(op) == ir::Category::Elementary || op == Op::MatVec || op == Op::VecMat; })) {
    return scope.host.registers / 8;
  }
  // A very short body would wait for its own accumulator.
  constexpr std::size_t kShortBody = 6;
  return stage.steps.size() <= kShortBody && has([](Op op) { return op == Op::Sum || op == Op::Dot; }) ? 4 : 1;
}

/// The first cache's own prefetcher follows only a few streams, and none that is only written. With this many, asking
/// for lines ahead nearly halves the time of a loop whose data lies in the second cache.
constexpr std::ptrdiff_t kManyStreams = 8;
constexpr int kLineDoubles = ir::Block::kAlignment / sizeof(double);

bool has_many_streams(const ir::Stage& stage) {
  const auto is_stream = [](ir::Step step) { return step.action == Action::Load || step.action == Action::Store; };
  return std::ranges::count_if(stage.steps, is_stream) >= kManyStreams;
}

/// The rows of one iteration.
struct Rows {
  llvm::Value* first;
  int lanes;
  llvm::Value* active = nullptr;  ///< How many exist, and
  llvm::Value* mask = nullptr;    ///< which; both null if all do.
};

class LoopEmitter {
 public:
  LoopEmitter(PlanScope& scope, const ir::Stage& stage)
      : scope_(scope),
        writer_(scope.writer),
        stage_(stage),
        native_lanes_(scope.host.lanes),
        interleave_(choose_interleave(scope, stage)),
        prefetches_(has_many_streams(stage)) {}

  void emit() {
    prepare();
    llvm::Value* rows = scope_.size(stage_.size);
    if (reductions_.empty() && column_sums_.empty()) {
      emit_range(writer_.integer(0), rows);
      return;
    }
    llvm::Value* block = block_rows(rows);
    const Values totals =
        writer_.loop(writer_.integer(0), rows, block, identities(1), [&](llvm::Value* begin, Values so_far) {
          const Values partial = emit_range(begin, writer_.minimum(writer_.CreateAdd(begin, block), rows));
          for (std::size_t k = 0; k < so_far.size(); ++k)
            so_far[k] = writer_.evaluate(join_op(reductions_[k]), {so_far[k], partial[k]});
          return so_far;
        });
    for (std::size_t k = 0; k < totals.size(); ++k) scope_.scalars[reductions_[k]] = totals[k];
  }

 private:
  /// The partial sums of a VecMat: one vector for each column.
  struct ColumnSums {
    NodeId node;
    llvm::Value* memory;
  };

  /// Everything that the iterations share is computed ahead of them, since no pass will hoist it.
  void prepare() {
    const auto needs_address = [this](NodeId id) {
      if (!addresses_.contains(id)) addresses_[id] = scope_.address(id);
    };
    llvm::Value* free_sums = scope_.partial_sums;
    for (const auto [action, id] : stage_.steps) {
      const ir::Node& node = scope_.node(id);
      if (action == Action::Load || action == Action::Store) {
        prepare_stream(scope_.plan.places[id]);
      } else if (node.is_scalar()) {
        reductions_.push_back(id);
      } else if (!ir::is_elementwise(node.op) && node.op != Op::Broadcast) {
        needs_address(action == Action::Reduce ? id : node.args[0]);
        needs_address(node.args[1]);
        llvm::Value* extent = extents_[id] = scope_.size(scope_.plan.program.input_of(node.args[1]).extent);
        if (action == Action::Reduce) writer_.clear(addresses_[id], extent);
        if (node.op == Op::VecMat) {
          column_sums_.push_back({id, free_sums});
          free_sums = column_sum(column_sums_.back(), extent);
        }
      }
    }
  }

  /// Parameters and their gradients are many streams in few buffers, at the same offsets in each. Keeping buffers and
  /// offsets apart takes far fewer registers than a pointer for each stream. The offsets that would not get a register
  /// anyway are read from their table when needed.
  void prepare_stream(ir::Place place) {
    constexpr std::size_t kOffsetRegisters = 10;
    if (!buffers_.contains(place.buffer)) buffers_[place.buffer] = scope_.buffer(place.buffer);
    if (!offsets_.contains(place.offset) && offsets_.size() < kOffsetRegisters)
      offsets_[place.offset] = scope_.size(place.offset);
  }

  llvm::Value* stream(ir::Step step, const Rows& rows) {
    const auto [buffer, offset] = scope_.plan.places[step.node];
    llvm::Value* address = writer_.at(writer_.at(buffers_[buffer], rows.first),
                                      offsets_.contains(offset) ? offsets_[offset] : scope_.size(offset));
    // For loads it pays only if done once a line.
    const bool writes = step.action == Action::Store;
    if (prefetches_ && (rows.mask == nullptr || masks_throughout()) && rows.lanes >= (writes ? 2 : kLineDoubles)) {
      for (int lane = 0; lane < rows.lanes; lane += kLineDoubles)
        writer_.prefetch(address, lane + (writes ? 2 : 3) * kLineDoubles, writes);
    }
    return address;
  }

  /// ir::block_rows
  llvm::Value* block_rows(llvm::Value* rows) {
    llvm::Value* units = writer_.CreateUDiv(rows, writer_.integer(ir::kMaxBlocks * ir::kBlockUnit));
    return writer_.CreateMul(writer_.CreateAdd(units, writer_.integer(1)), writer_.integer(ir::kBlockUnit));
  }

  /// In a body that is long or waits for memory, a mask in every iteration costs nothing and saves compiling it twice.
  bool masks_throughout() const {
    return scope_.host.masking == Host::Masking::Free && interleave_ == 1 &&
           (prefetches_ || stage_.steps.size() > kLongBody);
  }

  Op join_op(NodeId reduction) const { return scope_.node(reduction).op == Op::Maximum ? Op::Max : Op::Add; }

  Values identities(int lanes) {
    Values values;
    for (const NodeId id : reductions_)
      values.push_back(writer_.number(join_op(id) == Op::Max ? -ir::elementary::kInfinity : 0, lanes));
    return values;
  }

  /// Joins the halves of a vector until it has that many lanes.
  llvm::Value* narrow(llvm::Value* vector, Op join, int lanes) {
    for (int half = Writer::lanes_of(vector) / 2; half >= lanes; half /= 2) {
      vector = writer_.evaluate(join, {writer_.lanes_from(vector, 0, half), writer_.lanes_from(vector, half, half)});
    }
    return vector;
  }

  /// The rows from `begin`, which starts a panel, to `end`. Gives the reductions over them.
  Values emit_range(llvm::Value* begin, llvm::Value* end) {
    for (const ColumnSums& sums : column_sums_) {
      writer_.clear(sums.memory, writer_.CreateMul(extents_[sums.node], writer_.integer(native_lanes_)));
    }
    const Host::Masking masking = scope_.host.masking;
    const int wide = native_lanes_ * interleave_;
    const int tail = masking == Host::Masking::None ? 1 : native_lanes_;

    Values state = identities(tail);
    if (!masks_throughout()) {
      llvm::Value* whole_end = writer_.CreateAnd(end, writer_.integer(-wide));
      state = emit_iterations(begin, whole_end, wide, false, identities(wide));
      for (std::size_t k = 0; k < state.size(); ++k) state[k] = narrow(state[k], join_op(reductions_[k]), tail);
      begin = whole_end;
    }
    state = emit_iterations(begin, end, tail, tail > 1, std::move(state));
    for (std::size_t k = 0; k < state.size(); ++k) state[k] = narrow(state[k], join_op(reductions_[k]), 1);

    for (const ColumnSums& sums : column_sums_) {
      writer_.repeat(extents_[sums.node], [&](llvm::Value* column) {
        add_to(writer_.at(addresses_[sums.node], column),
               narrow(writer_.load(column_sum(sums, column), native_lanes_), Op::Add, 1));
      });
    }
    return state;
  }

  Values emit_iterations(llvm::Value* begin, llvm::Value* end, int lanes, bool masked, Values state) {
    for (const NodeId id : stage_.invariants) values_[id] = writer_.splat(scope_.scalars[id], lanes);
    return writer_.loop(begin, end, writer_.integer(lanes), std::move(state), [&](llvm::Value* first, Values totals) {
      Rows rows{first, lanes};
      if (masked) {
        std::vector<std::uint64_t> lane_numbers(lanes);
        std::iota(lane_numbers.begin(), lane_numbers.end(), 0);
        llvm::Value* left = writer_.CreateSub(end, first);
        rows.active = writer_.minimum(left, writer_.integer(lanes));
        rows.mask = writer_.CreateICmpSLT(llvm::ConstantDataVector::get(writer_.getContext(), lane_numbers),
                                          writer_.splat(left, lanes));
      }
      emit_body(rows, totals);
      return totals;
    });
  }

  void emit_body(const Rows& rows, Values& totals) {
    auto total = totals.begin();
    for (const auto [action, id] : stage_.steps) {
      writer_.end_block_if_long();
      switch (action) {
        case Action::Load: values_[id] = writer_.load(stream({action, id}, rows), rows.lanes, rows.mask); break;
        case Action::Store: writer_.store(values_[id], stream({action, id}, rows), rows.mask); break;
        case Action::Compute: values_[id] = compute(id, rows); break;
        case Action::Reduce:
          if (scope_.node(id).is_scalar()) {
            *total = accumulate(id, *total, rows);
            ++total;
          } else if (scope_.node(id).op == Op::ScatterAdd) {
            scatter_add(id, rows);
          } else {
            vec_mat(id, rows);
          }
          break;
      }
    }
  }

  llvm::Value* operand(NodeId id, std::size_t k) {
    const ir::Node& node = scope_.node(id);
    return k < node.operands().size() ? values_[node.args[k]] : nullptr;
  }

  /// `value` in the lanes whose rows exist.
  llvm::Value* masked(const Rows& rows, llvm::Value* value, llvm::Value* otherwise) {
    return rows.mask != nullptr ? writer_.CreateSelect(rows.mask, value, otherwise) : value;
  }

  llvm::Value* compute(NodeId id, const Rows& rows) {
    switch (const Op op = scope_.node(id).op) {
      case Op::Broadcast: return operand(id, 0);
      case Op::Gather: return gather(id, rows);
      case Op::MatVec: return mat_vec(id, rows);
      default: return writer_.evaluate(op, {operand(id, 0), operand(id, 1), operand(id, 2)}, rows.active);
    }
  }

  llvm::Value* accumulate(NodeId id, llvm::Value* total, const Rows& rows) {
    return masked(rows,
                  scope_.node(id).op == Op::Dot ? writer_.evaluate(Op::MulAdd, {operand(id, 0), operand(id, 1), total})
                                                : writer_.evaluate(join_op(id), {total, operand(id, 0)}),
                  total);
  }

  void add_to(llvm::Value* address, llvm::Value* value) {
    writer_.store(writer_.CreateFAdd(writer_.load(address, Writer::lanes_of(value)), value), address);
  }

  /// The element of `array` that a lane's row points to. Past the last row an index reads as 0, which is in range.
  llvm::Value* indexed(llvm::Value* array, NodeId id, const Rows& rows, int lane) {
    llvm::Type* type = writer_.getIntNTy(8 * sizeof(ir::BoundIndex));
    llvm::Value* entries = writer_.CreateInBoundsGEP(type, addresses_[scope_.node(id).args[1]], rows.first);
    llvm::Value* index = writer_.CreateLoad(type, writer_.CreateConstInBoundsGEP1_64(type, entries, lane));
    return writer_.at(array, writer_.CreateZExt(index, writer_.getInt64Ty()));
  }

  /// Scalar loads: the gather instructions are at best as fast, and on many CPUs much slower.
  llvm::Value* gather(NodeId id, const Rows& rows) {
    llvm::Value* result = llvm::PoisonValue::get(writer_.doubles(rows.lanes));
    for (int lane = 0; lane < rows.lanes; ++lane) {
      llvm::Value* element = writer_.load(indexed(addresses_[scope_.node(id).args[0]], id, rows, lane));
      result = rows.lanes == 1 ? element : writer_.CreateInsertElement(result, element, lane);
    }
    return result;
  }

  void scatter_add(NodeId id, const Rows& rows) {
    llvm::Value* values = masked(rows, operand(id, 0), writer_.number(0, rows.lanes));
    for (int lane = 0; lane < rows.lanes; ++lane) {
      add_to(indexed(addresses_[id], id, rows, lane), writer_.lanes_from(values, lane, 1));
    }
  }

  /// Gives the address of the rows' entries in a column. See ir::matrix_offset.
  auto matrix_columns(NodeId id, const Rows& rows) {
    llvm::Value* panel =
        writer_.CreateMul(writer_.CreateAnd(rows.first, writer_.integer(-ir::kPanelRows)), extents_[id]);
    llvm::Value* within = writer_.CreateAnd(rows.first, writer_.integer(ir::kPanelRows - 1));
    llvm::Value* start = writer_.at(addresses_[scope_.node(id).args[1]], writer_.CreateAdd(panel, within));
    return [this, start](llvm::Value* column) {
      return writer_.at(start, writer_.CreateMul(column, writer_.integer(ir::kPanelRows)));
    };
  }

  llvm::Value* add_product(NodeId id, llvm::Value* total, llvm::Value* a, llvm::Value* b) {
    if (scope_.node(id).guarded()) return writer_.CreateFAdd(total, writer_.evaluate(Op::GuardedMul, {a, b}));
    return writer_.evaluate(Op::MulAdd, {a, b, total});
  }

  llvm::Value* mat_vec(NodeId id, const Rows& rows) {
    const auto entries = matrix_columns(id, rows);
    llvm::Value* factors = addresses_[scope_.node(id).args[0]];
    return writer_.loop(writer_.integer(0), extents_[id], writer_.integer(1), {writer_.number(0, rows.lanes)},
                        [&](llvm::Value* column, const Values& total) {
                          llvm::Value* factor = writer_.splat(writer_.load(writer_.at(factors, column)), rows.lanes);
                          return Values{add_product(id, total[0], writer_.load(entries(column), rows.lanes), factor)};
                        })[0];
  }

  llvm::Value* column_sum(const ColumnSums& sums, llvm::Value* column) {
    return writer_.at(sums.memory, writer_.CreateMul(column, writer_.integer(native_lanes_)));
  }

  void vec_mat(NodeId id, const Rows& rows) {
    const ColumnSums& sums = *std::ranges::find(column_sums_, id, &ColumnSums::node);
    const auto entries = matrix_columns(id, rows);
    llvm::Value* values = masked(rows, operand(id, 0), writer_.number(0, rows.lanes));
    const int lanes = std::min(rows.lanes, native_lanes_);
    writer_.repeat(extents_[id], [&](llvm::Value* column) {
      llvm::Value* total = writer_.load(column_sum(sums, column), lanes);
      for (int first = 0; first < rows.lanes; first += lanes) {
        llvm::Value* entry = writer_.load(writer_.at(entries(column), writer_.integer(first)), lanes);
        total = add_product(id, total, entry, writer_.lanes_from(values, first, lanes));
      }
      writer_.store(total, column_sum(sums, column));
    });
  }

  PlanScope& scope_;
  Writer& writer_;
  const ir::Stage& stage_;
  int native_lanes_;
  int interleave_;
  bool prefetches_;
  std::vector<NodeId> reductions_;  ///< Those to a scalar, in the order of the steps.
  std::vector<ColumnSums> column_sums_;
  std::unordered_map<ir::BufferId, llvm::Value*> buffers_;
  std::unordered_map<ir::SizeId, llvm::Value*> offsets_;
  std::unordered_map<NodeId, llvm::Value*> addresses_;  ///< Of what is not read or written row by row.
  std::unordered_map<NodeId, llvm::Value*> extents_;
  std::unordered_map<NodeId, llvm::Value*> values_;  ///< In the iteration being written.
};

}  // namespace

void emit_loop(PlanScope& scope, const ir::Stage& stage) { LoopEmitter(scope, stage).emit(); }

}  // namespace vecfuse::jit
