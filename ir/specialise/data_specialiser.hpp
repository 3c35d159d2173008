#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "api/bind/bind.hpp"
#include "ir/plan/variant.hpp"
#include "ir/specialise/row_order.hpp"

namespace vecfuse::api {

/// Fits code and one data set to each other: picks the variant, and reorders the rows to suit it.
/// Entry points that want the same order share one copy of the data, which replaces the original.
class Tailor {
 public:
  /// The signature and the sizes outlive it.
  Tailor(const ir::Signature& signature, const SizeValues& sizes, Inputs inputs, ir::Tailoring tailoring)
      : signature_(signature), sizes_(sizes), inputs_(std::move(inputs)), tailoring_(tailoring) {}

  /// `results` is how many numbers a call writes.
  ir::Variant choose(const ir::Choices& choices, std::size_t results) const;
  Inputs in_users_order() const;
  /// The inputs of the plan and its rounds, from the same in the user's order.
  Inputs arrange(const ir::Choices& choices, const ir::Plan& plan, Inputs inputs) const;

 private:
  struct Layout {
    ir::RowOrder order;
    std::map<std::size_t, std::shared_ptr<const ir::Block>> reordered{};  ///< Those of `inputs_` so far.
  };

  std::int64_t length(ir::SizeId size) const { return evaluate(signature_.sizes[size], sizes_); }
  /// The same on every rank, since ranks must differentiate the same program.
  std::int64_t rows_on_all_ranks(std::size_t input) const;
  ir::IndexData index(std::size_t input) const;
  Layout& layout(const std::vector<std::size_t>& indices) const;
  std::shared_ptr<const ir::Block> reordered(const ir::Block& block, const ir::Input& input,
                                             std::span<const std::uint32_t> rows) const;
  bool clashes(const ir::IndexData& index, std::span<const std::uint32_t> order) const;

  const ir::Signature& signature_;
  const SizeValues& sizes_;
  mutable Inputs inputs_;  ///< Null where a layout has the only copy.
  ir::Tailoring tailoring_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<std::size_t>, Layout> layouts_;
};

}  // namespace vecfuse::api
