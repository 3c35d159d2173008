#pragma once

#include <map>
#include <memory>
#include <vector>

#include "ir/specialise/choices.hpp"
#include "ir/specialise/row_order.hpp"

namespace vecfuse::ir {

/// Fits code and one data set to each other: picks the variant, and reorders the rows to suit it.
/// Entry points that want the same order share one copy of the data, which replaces the original.
class DataSpecialiser {
 public:
  /// The signature and the sizes outlive it.
  DataSpecialiser(const Signature& signature, const SizeValues& sizes, Inputs inputs, HostTraits host)
      : signature_(signature), sizes_(sizes), inputs_(std::move(inputs)), host_(host) {}

  /// `results` is how many numbers a call writes.
  Variant choose(const Choices& choices, std::size_t results);
  /// Puts back the order of those inputs whose originals are gone.
  Inputs in_users_order() const;
  /// The inputs of the plan and its rounds, from the same in the user's order. Frees the originals that it reorders.
  Inputs arrange(const Choices& choices, const Plan& plan, Inputs inputs);
  /// The user's row at each position, for a size whose inputs that has reordered.
  std::span<const std::uint32_t> order_of(const Choices& choices, SizeId size);

 private:
  struct Ordering {
    RowOrder order;
    std::map<std::size_t, std::shared_ptr<const Block>> reordered{};  ///< Those of `inputs_` so far.
  };

  std::int64_t length(SizeId size) const { return evaluate(signature_.sizes[size], sizes_); }
  /// The same on every rank, since ranks must differentiate the same program.
  std::int64_t rows_on_all_ranks(std::size_t input) const;
  IndexData index(std::size_t input) const;
  Ordering& ordering(const std::vector<std::size_t>& indices);
  std::shared_ptr<const Block> reordered(const Block& block, const Input& input,
                                         std::span<const std::uint32_t> rows) const;
  bool affords_copies(const IndexData& index) const;
  bool conflicts(const IndexData& index, std::span<const std::uint32_t> order) const;

  const Signature& signature_;
  const SizeValues& sizes_;
  Inputs inputs_;  ///< Null where an ordering has the only copy.
  HostTraits host_;
  std::map<std::vector<std::size_t>, Ordering> orderings_;
};

}  // namespace vecfuse::ir
