#include "ir/specialise/data_specialiser.hpp"

#include <algorithm>

#include "ir/plan/split.hpp"
#include "os/memory.hpp"

namespace vecfuse::ir {
namespace {

void require_memory_to_sort(std::size_t bytes) {
  os::require_memory(static_cast<double>(bytes), [] { return "sorting the rows by group"; });
}

}  // namespace

std::shared_ptr<const Block> DataSpecialiser::reordered(const Block& block, const Input& input,
                                                        std::span<const std::uint32_t> rows) const {
  require_memory_to_sort(block.bytes());
  return reorder(block, input.role, length(input.extent), rows);
}

std::int64_t DataSpecialiser::rows_on_all_ranks(std::size_t input) const {
  const SizeId rows = signature_.inputs[input].size;
  const auto total = sizes_.find(on_all_ranks(signature_.sizes[rows].to_string()));
  return total != sizes_.end() ? total->second : length(rows);
}

IndexData DataSpecialiser::index(std::size_t input) const {
  const Input& declared = signature_.inputs[input];
  return {{inputs_[input]->data<BoundIndex>(), static_cast<std::size_t>(length(declared.size))},
          length(declared.extent)};
}

DataSpecialiser::Ordering& DataSpecialiser::ordering(const std::vector<std::size_t>& indices) {
  if (const auto found = orderings_.find(indices); found != orderings_.end()) return found->second;
  std::vector<IndexData> data(indices.size());
  std::ranges::transform(indices, data.begin(), [this](std::size_t input) { return index(input); });
  constexpr std::size_t kListsOfRows = 4;  // Two orders that compete, and the two sides of a sort.
  require_memory_to_sort(kListsOfRows * sizeof(std::uint32_t) * data.front().entries.size());
  return orderings_.emplace(indices, Ordering{choose_row_order(data, host_.lanes)}).first->second;
}

/// An addition to memory waits about ten cycles for the last one to the same element. A copy of the target for each
/// lane avoids most of that, if the copies are few enough to clear and add up for each block of rows.
bool DataSpecialiser::affords_copies(const IndexData& index) const {
  return host_.lanes > 1 &&
         2 * index.extent * host_.lanes <= std::min<std::int64_t>(std::ssize(index.entries), kBlockUnit);
}

bool DataSpecialiser::conflicts(const IndexData& index, std::span<const std::uint32_t> order) const {
  if (!affords_copies(index)) return false;
  const std::size_t sample = std::min<std::size_t>(index.entries.size(), kBlockUnit);
  const auto entry = [&](std::size_t at) { return index.entries[order.empty() ? at : order[at]]; };
  std::size_t equal = 0;
  for (std::size_t at = 1; at < sample; ++at) equal += entry(at) == entry(at - 1);
  return 6 * equal > sample;
}

Variant DataSpecialiser::choose(const Choices& choices, std::size_t results) {
  // The point and the caller's other vectors share the cache with the results, so plain arithmetic gains from
  // streaming well before they fill it. Functions lose more than that to the short tiles that streaming needs.
  const std::size_t cached_bytes = choices.has_row_functions ? host_.cache_bytes : host_.cache_bytes / 4;
  Variant variant{.streams = results > cached_bytes / sizeof(double), .changing = choices.changing};
  for (const SizeId size : choices.row_counts) {
    if (length(size) > kBlockUnit) variant.long_sizes.insert(size);
  }
  for (const std::size_t condition : choices.conditions) {
    if (*inputs_[condition]->data() != 0) variant.true_conditions.insert(condition);
  }
  for (const std::size_t input : choices.sinkable) {
    if (2 * index(input).extent <= rows_on_all_ranks(input)) variant.many_to_one.insert(input);
  }
  std::map<SizeId, std::span<const std::uint32_t>> orders;
  for (const auto& [size, indices] : choices.reorderable) {
    const RowOrder& order = ordering(indices).order;
    orders[size] = order.rows;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      if (order.strip_invariant[k]) variant.strip_invariant.insert(indices[k]);
    }
  }
  for (const std::size_t input : choices.indices) {
    if (variant.strip_invariant.contains(input)) continue;
    if (choices.changing.contains(input)) {
      if (affords_copies(index(input))) variant.conflicting.insert(input);
      continue;
    }
    const std::span<const std::uint32_t> order = orders[signature_.inputs[input].size];
    if (is_uniform(index(input), order, host_.lanes)) variant.uniform.insert(input);
    if (conflicts(index(input), order)) variant.conflicting.insert(input);
  }
  return variant;
}

Inputs DataSpecialiser::in_users_order() const {
  Inputs inputs = inputs_;
  for (const auto& [indices, ordered] : orderings_) {
    if (ordered.reordered.empty()) continue;
    std::vector<std::uint32_t> inverse(ordered.order.rows.size());
    for (std::uint32_t at = 0; at < inverse.size(); ++at) inverse[ordered.order.rows[at]] = at;
    for (const auto& [position, block] : ordered.reordered) {
      if (!inputs[position]) inputs[position] = reordered(*block, signature_.inputs[position], inverse);
    }
  }
  return inputs;
}

Inputs DataSpecialiser::arrange(const Choices& choices, const Plan& plan, Inputs inputs) {
  InputSet read;
  for (const Plan* part : all_plans(plan)) {
    // The plans share their data, but each numbers its own seeds.
    for (const std::size_t position : inputs_read(part->program))
      if (!part->program.inputs[position].varies()) read.insert(position);
  }
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (!read.contains(position)) inputs[position].reset();
  }
  for (const std::size_t position : read) {
    const Input& input = plan.program.inputs[position];
    const auto indices = choices.reorderable.find(input.size);
    if (indices == choices.reorderable.end()) continue;
    Ordering& ordered = ordering(indices->second);
    if (ordered.order.rows.empty()) continue;
    auto& block = inputs[position];
    if (position >= inputs_.size()) {
      block = reordered(*block, input, ordered.order.rows);  // Derived for this entry point alone.
      continue;
    }
    auto& shared = ordered.reordered[position];
    if (!shared) shared = reordered(*block, input, ordered.order.rows);
    block = shared;
    // Other orderings are chosen from the indices, and new values arrive in the user's order.
    if (input.role != Input::Role::Index && !choices.changing.contains(position)) inputs_[position].reset();
  }
  return inputs;
}

std::span<const std::uint32_t> DataSpecialiser::order_of(const Choices& choices, SizeId size) {
  return ordering(choices.reorderable.at(size)).order.rows;
}

}  // namespace vecfuse::ir
