#include "ir/specialise/rewrites/sum_of_squares.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/specialise/rewrites/least_squares.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

/// Factorising takes about as long as four gradients for each column.
constexpr std::size_t kMostColumns = 256;
/// The code grows with the square of the number that each group has to itself.
constexpr std::size_t kMostLocalColumns = 16;
/// Up to here the columns of a matrix are quicker as vectors than in a product.
constexpr std::size_t kMostUnrolledColumns = 12;
/// A regrouped form may lose what the program's own order keeps of residuals that are this much smaller than its terms.
constexpr double kMostCancellation = 1024;

/// Moves the scalars and data among the factors of the summand's value to its own, and gives the others.
std::vector<Factor> split_product(Summand& summand, Graph& graph) {
  constexpr int kMostSteps = 16;
  std::vector<Factor> others;
  std::vector<Factor> waiting{{summand.value}};
  for (int step = 0; !waiting.empty(); ++step) {
    const Factor factor = waiting.back();
    waiting.pop_back();
    const Node node = graph.node(factor.value);
    if (node.is_scalar() || !node.varies) {
      summand.factors.push_back(factor);
    } else if (step < kMostSteps && (node.op == Op::Mul || node.op == Op::Div || node.op == Op::Neg)) {
      waiting.push_back({graph.value(node.args[0]), factor.divides});
      waiting.push_back(node.op == Op::Neg ? Factor{-1}
                                           : Factor{graph.value(node.args[1]), factor.divides != (node.op == Op::Div)});
    } else {
      others.push_back(factor);
    }
  }
  return others;
}

/// Takes the square with the most terms out of the factors.
std::optional<LinearForm> take_square(std::vector<Factor>& factors, LinearForms& forms) {
  std::optional<LinearForm> best;
  Value root;
  const auto is_factor = [](Value value) {
    return [value](const Factor& factor) { return !factor.divides && identical(factor.value, value); };
  };
  for (const Factor& factor : factors) {
    if (std::ranges::count_if(factors, is_factor(factor.value)) != 2) continue;
    const std::optional<LinearForm>& form = forms.of(factor.value);
    if (!form || form->terms.empty() || (form->terms.size() == 1 && !form->terms.front().matrix)) continue;
    if (!best || form->terms.size() > best->terms.size()) std::tie(best, root) = std::pair(form, factor.value);
  }
  if (best) std::erase_if(factors, is_factor(root));
  return best;
}

class SumOfSquares {
 public:
  /// `scales` are factors that differ by row, so that the classes of rows cannot be pooled.
  SumOfSquares(const LinearForm& form, std::vector<Factor> scales, BoundData& data, RowWork& rows)
      : form_(form), scales_(std::move(scales)), data_(data), graph_(data.graph()), rows_(rows) {
    for (const Term& term : form.terms) {
      const bool is_local = term.differs_by_row() || !scales_.empty();
      std::vector<Term>& unknown = is_local ? local_ : shared_;
      (term.is_known(graph_) ? known_ : unknown).push_back(term);
    }
  }

  std::optional<Value> run(const Summand& summand, bool sign_decides) {
    Partition* partition = find_classes(summand);
    const std::optional<Value> weight = partition != nullptr ? summand.weight(data_) : std::nullopt;
    if (!weight) return std::nullopt;
    const std::optional<Factors> factors =
        factorise({.local = regressors(local_),
                   .shared = regressors(shared_),
                   .known = known_regressors(),
                   .classes = &partition->classes,
                   .weights = size_of(*weight) == kScalar ? nullptr : data_.numbers(*weight).data(),
                   .pools = scales_.empty()});
    if (!factors || ((sign_decides || form_.is_regrouped) && !(factors->cancellation <= kMostCancellation)) ||
        (form_.is_expanded && !(factors->worst_cancellation <= kMostCancellation)))
      return std::nullopt;

    const std::size_t kept = factors->rows_of_class * partition->classes.count() + columns(shared_) + scales_.empty();
    data_.note(
        fmt::format("a sum of squares over {} rows became a QR factor of {}{}", with_commas(data_.length(summand.size)),
                    with_commas(kept),
                    local_.empty() ? "" : fmt::format(", in {} groups", with_commas(partition->classes.count()))));
    const bool pools = scales_.empty();
    // Which factor has the data's units is not known, so all stay together, as they are in the program.
    if (!pools)
      std::ranges::copy_if(summand.factors, std::back_inserter(scales_),
                           [](const Factor& factor) { return size_of(factor.value) == kScalar; });
    const Value total = emit(*factors, partition->representatives);
    return pools ? summand.scaled(assume_finite(total, total)) : assume_finite(total, total);
  }

 private:
  /// A coefficient less its centre, for the columns from `first` on. It is a vector if a matrix multiplies it.
  struct Deviation {
    Value value;
    std::size_t first;
    bool takes_matrix = false;
  };

  std::size_t columns(const Term& term) const { return term.matrix ? data_.length(size_of(term.coefficient)) : 1; }
  std::size_t columns(const std::vector<Term>& terms) const {
    std::size_t count = 0;
    for (const Term& term : terms) count += columns(term);
    return count;
  }

  /// Null unless the factor would have at most two thirds as many entries as the data.
  Partition* find_classes(const Summand& summand) {
    const std::size_t rows = data_.length(summand.size);
    const std::size_t local = columns(local_);
    const std::size_t shared = columns(shared_);
    const std::size_t allowed = 2 * rows * (local + shared + 2) / 3;
    const std::size_t pooled = shared * (shared + 2);
    if (local + shared == 0 || local > kMostLocalColumns || local + shared > kMostColumns || pooled >= allowed)
      return nullptr;
    const std::size_t of_class = local * (local + 1) / 2 + local * (shared + 2) + 1;
    constexpr std::size_t kShortestLoop = 16;  // Fewer classes take about as long.
    if (local > 0 && kShortestLoop * of_class > allowed) return nullptr;

    std::vector<Value> by_class;
    for (const Term& term : local_) {
      if (term.differs_by_row()) by_class.push_back(term.coefficient);
    }
    for (const Factor& scale : scales_) by_class.push_back(scale.value);
    return rows_.partition(by_class, summand.size, summand.mask, std::min(rows / 2, (allowed - pooled) / of_class));
  }

  std::vector<Regressor> regressors(const std::vector<Term>& terms) {
    std::vector<Regressor> result;
    for (const Term& term : terms) {
      const double* factors = size_of(term.column) == kScalar ? nullptr : data_.numbers(term.column).data();
      const auto count = static_cast<std::int64_t>(columns(term));
      for (std::int64_t k = 0; k < count; ++k) {
        result.push_back({.factors = factors, .sign = term.sign});
        if (term.matrix) result.back().entries = Column{data_.block(*term.matrix).data(), k, count};
      }
    }
    return result;
  }

  std::vector<Regressor> known_regressors() {
    std::vector<Regressor> result = regressors(known_);
    for (std::size_t k = 0; k < known_.size(); ++k) result[k].coefficient = data_.numbers(known_[k].coefficient)[0];
    return result;
  }

  Value emit(const Factors& factors, Selection& classes) {
    const std::size_t local = columns(local_);
    const std::size_t shared = columns(shared_);
    const double remainder = factors.shared[shared][shared];
    std::vector<double> numbers = factors.shared_centre;
    numbers.insert(numbers.end(), {remainder * remainder, factors.unit * factors.unit});
    const Value scalars = data_.add_numbers("centres", graph_.size_id(static_cast<std::int64_t>(numbers.size())),
                                            [&](std::size_t k) { return numbers[k]; });
    const std::vector<Deviation> of_shared = shared_deviations(scalars, factors.shared_centre);

    Value total = element(scalars, shared);
    if (shared > 0) {
      const auto entry = [&](std::size_t row, std::size_t k) { return row < shared ? factors.shared[row][k] : 0; };
      const Value z = residuals(pooled_size(shared), of_shared, shared, entry);
      total = sum(z * z) + total;
    }
    if (local > 0) {
      std::vector<Deviation> deviations = local_deviations(factors.local_centres, classes);
      for (const Deviation& d : of_shared) deviations.push_back({d.value, local + d.first, d.takes_matrix});
      const auto [of_roots, of_squares] = paired_scales(classes);
      Value squares;
      for (std::size_t row = 0; row < factors.rows_of_class; ++row) {
        const auto entry = [&](std::size_t of, std::size_t k) {
          return factors.local[of * factors.rows_of_class + row][k];
        };
        Value z = residuals(classes.size, std::span(deviations).subspan(row), local + shared, entry);
        for (const Factor& factor : of_roots) z = factor.applied_to(z);
        squares = row == 0 ? z * z : squares + z * z;
      }
      for (const Factor& factor : of_squares) squares = factor.applied_to(squares);
      total = sum(squares) + total;
    }
    return factors.unit == 1 ? total : total * element(scalars, shared + 1);
  }

  /// The scales for each class: those that come twice, which are applied before squaring, and the others.
  std::pair<std::vector<Factor>, std::vector<Factor>> paired_scales(Selection& classes) {
    std::vector<Factor> twice;
    std::vector<Factor> once;
    for (const Factor& scale : scales_) {
      const Factor own{rows_.restricted(scale.value, classes), scale.divides};
      const auto is_same = [&](const Factor& other) {
        return other.divides == own.divides && identical(other.value, own.value);
      };
      (std::erase_if(once, is_same) > 0 ? twice : once).push_back(own);
    }
    return {twice, once};
  }

  static Value deviation(Value coefficient, Value remainder, Value centre) {
    return constant_of(remainder) == 0 ? coefficient - centre : (coefficient - centre) + stop_gradient(remainder);
  }

  static Value element(Value vector, std::size_t k) { return slice_at(vector, static_cast<std::int64_t>(k), kScalar); }

  /// Whole vectors, so that a loop has no rows left over.
  SizeId pooled_size(std::size_t rows) {
    constexpr std::size_t kLanes = 4;
    return graph_.size_id(static_cast<std::int64_t>((rows + kLanes - 1) / kLanes * kLanes));
  }

  std::vector<Deviation> shared_deviations(Value scalars, const std::vector<double>& centre) {
    std::vector<Deviation> deviations;
    std::size_t first = 0;
    for (const Term& term : shared_) {
      if (columns(term) > kMostUnrolledColumns) {
        const auto own = [&](std::size_t k) { return centre[first + k]; };
        deviations.push_back(
            {term.coefficient - data_.add_numbers("centres", size_of(term.coefficient), own), first, true});
      } else {
        for (std::size_t k = 0; k < columns(term); ++k) {
          const Value coefficient = term.matrix ? element(term.coefficient, k) : term.coefficient;
          deviations.push_back({deviation(coefficient, term.remainder, element(scalars, first + k)), first + k});
        }
      }
      first += columns(term);
    }
    return deviations;
  }

  std::vector<Deviation> local_deviations(const Table& centres, Selection& classes) {
    std::vector<Deviation> deviations;
    for (const Term& term : local_) {
      for (std::size_t k = 0; k < columns(term); ++k) {
        const Value coefficient =
            term.matrix ? element(term.coefficient, k) : rows_.restricted(term.coefficient, classes);
        const auto own = [&](std::size_t number) { return centres[number][deviations.size()]; };
        const Value centre = data_.add_numbers("centres", classes.size, own);
        const Value remainder = rows_.restricted(term.remainder, classes);
        deviations.push_back({deviation(coefficient, remainder, centre), deviations.size()});
      }
    }
    return deviations;
  }

  /// R times the deviations plus c, where c is the column `last` of `entry(row, column)`.
  Value residuals(SizeId size, std::span<const Deviation> deviations, std::size_t last, auto entry) {
    const auto column = [&](std::size_t k) {
      return data_.add_numbers("QR factor", size, [&](std::size_t row) { return entry(row, k); });
    };
    Value z = column(last);
    for (const auto& [value, first, takes_matrix] : deviations) {
      if (!takes_matrix) {
        z = z + value * column(first);
        continue;
      }
      const Value matrix = data_.add_matrix("QR factor", size, size_of(value),
                                            [&, first = first](auto row, auto k) { return entry(row, first + k); });
      z = z + make(graph_, {.op = Op::MatVec, .size = size}, value, matrix);
    }
    // A derivative may not need the sum, and so would lose the assumption about it.
    return assume_finite(z, z);
  }

  const LinearForm& form_;
  std::vector<Factor> scales_;
  BoundData& data_;
  Graph& graph_;
  RowWork& rows_;
  std::vector<Term> known_;
  std::vector<Term> local_;
  std::vector<Term> shared_;
};

}  // namespace

std::optional<Value> factorise_squares(Summand summand, bool sign_decides, BoundData& data, RowWork& rows,
                                       LinearForms& forms) {
  std::vector<Factor> factors = split_product(summand, data.graph());
  const std::optional<LinearForm> form = take_square(factors, forms);
  if (!form) return std::nullopt;
  return SumOfSquares(*form, std::move(factors), data, rows).run(summand, sign_decides);
}

}  // namespace vecfuse::ir
