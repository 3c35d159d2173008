#include "ir/specialise/rewrites/reductions.hpp"

#include "ir/passes/passes.hpp"
#include "ir/specialise/rewrites/outcomes.hpp"
#include "ir/specialise/rewrites/sum_of_squares.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

class Shortening {
 public:
  Shortening(BoundProgram& bound, const Backend& interpreter)
      : program_(bound.program),
        rewriter_(program_),
        graph_(rewriter_.graph()),
        data_(graph_, bound, interpreter),
        rows_(data_),
        forms_(data_, rows_) {}

  Program run() {
    const std::vector<Exactness> needs = exactness_needed(program_);
    rewriter_.run([&](NodeId id) {
      const MaybeValue shorter = shorten(program_[id], needs[id]);
      return shorter ? *shorter : rewriter_.copy(id);
    });
    return rewriter_.finish();
  }

 private:
  using MaybeValue = std::optional<Value>;

  /// How many parts of one sum are looked at. It bounds the recursion, and keeps the pass linear.
  static constexpr int kMostParts = 64;

  MaybeValue shorten(const Node& node, Exactness need) {
    // Weights round otherwise than additions do.
    if ((node.op != Op::Sum && node.op != Op::ScatterAdd) || need > Exactness::Sign) return std::nullopt;
    const Value terms = rewriter_.operand(node, 0);
    const SizeId size = size_of(terms);
    if (!graph_.node(terms).varies || std::cmp_less(data_.length(size), kFewestRowsToRewrite)) return std::nullopt;
    if (node.op == Op::ScatterAdd) return merge_equal_rows(node, terms, rewriter_.operand(node, 1), data_, rows_);
    if (need == Exactness::Free) {
      parts_ = 0;
      return shorten_sum({terms, size}, false);
    }
    const MaybeValue factorised = factorise_squares({terms, size}, true, data_, rows_, forms_);
    return factorised ? factorised : merge_equal_rows({terms, size}, data_, rows_);
  }

  /// Takes the summand apart for as long as that keeps its accuracy. Nothing if no part gets shorter.
  MaybeValue shorten_sum(const Summand& summand, bool only_squares) {
    const Node node = graph_.node(summand.value);
    if (!node.varies || node.is_scalar() || ++parts_ > kMostParts) return std::nullopt;
    const Value a = graph_.value(node.args[0]);
    const Value b = graph_.value(node.args[1]);
    const auto is_invariant = [this](Value value) { return size_of(value) == kScalar || !graph_.node(value).varies; };
    const auto is_column = [&](Value value) { return size_of(value) != kScalar && is_invariant(value); };
    switch (node.op) {
      case Op::Broadcast: return std::nullopt;
      case Op::Neg: return shorten_sum(times(summand, {-1}, a), only_squares);
      case Op::Mul:
        if (is_invariant(a)) return shorten_sum(times(summand, {a}, b), only_squares);
        [[fallthrough]];
      case Op::Div:
        if (is_invariant(b)) return shorten_sum(times(summand, {b, node.op == Op::Div}, a), only_squares);
        break;
      case Op::AddTerm: return shorten_both(summand.with(a), summand.with(b), only_squares);
      case Op::Select:
        if (only_squares || !is_column(a)) break;
        return shorten_both(where(summand.with(b), select(a, summand.mask, 0)),
                            where(summand.with(graph_.value(node.args[2])), select(a, 0, summand.mask)), only_squares);
      case Op::Add:
      case Op::Sub:
        // Taken apart, sum(y - mu) would cancel. A square has rounded away as much already.
        if (const MaybeValue total =
                shorten_both(summand.with(a), node.op == Op::Sub ? times(summand, {-1}, b) : summand.with(b), true))
          return total;
        break;
      default: break;
    }
    if (const MaybeValue total = factorise_squares(summand, false, data_, rows_, forms_)) return total;
    if (only_squares) return std::nullopt;
    const MaybeValue total = merge_outcomes(summand, data_, rows_, forms_);
    return total ? total : merge_equal_rows(summand, data_, rows_);
  }

  MaybeValue shorten_both(const Summand& a, const Summand& b, bool only_squares) {
    const MaybeValue first = shorten_sum(a, only_squares);
    const MaybeValue second = shorten_sum(b, only_squares);
    if (!first && !second) return std::nullopt;
    const Value total = first ? *first : beside_shorter(a, only_squares);
    return total + (second ? *second : beside_shorter(b, only_squares));
  }

  /// The sum of a part that has become a sum of its own.
  Value beside_shorter(const Summand& part, bool may_merge) {
    if (const MaybeValue total = may_merge ? shorten_sum(part, false) : std::nullopt) return *total;
    // `factor_sums` takes a scalar out of a sum, but not from under a mask.
    const bool is_masked_scalar = size_of(part.mask) != kScalar && size_of(part.value) == kScalar;
    const MaybeValue weight = is_masked_scalar ? part.weight(data_) : std::nullopt;
    if (!weight) return part.plain_sum(graph_);
    const Value total = sum(select(part.mask, *weight, 0)) * part.value;
    return part.scaled(assume_finite(total, total));
  }

  static Summand times(Summand summand, const Factor& factor, Value rest) {
    summand.factors.push_back(factor);
    summand.value = rest;
    return summand;
  }

  static Summand where(Summand summand, Value mask) {
    summand.mask = mask;
    return summand;
  }

  const Program& program_;
  Rewriter rewriter_;
  Graph& graph_;
  BoundData data_;
  RowWork rows_;
  LinearForms forms_;
  int parts_ = 0;
};

}  // namespace

void shorten_reductions(BoundProgram& bound, const Backend& interpreter) {
  bound.program = Shortening(bound, interpreter).run();
}

}  // namespace vecfuse::ir
