#include "io/labels.hpp"

#include <algorithm>
#include <utility>

#include "io/memory.hpp"
#include "io/numbering.hpp"

namespace vecfuse::io {
namespace {

Labels::Factor sorted_factor(std::string_view joined, std::size_t rows) {
  Labels::Factor factor;
  require_memory_to_read(rows * sizeof(std::uint32_t));
  factor.codes.resize(rows);
  Numbering numbering;
  for (std::uint32_t& code : factor.codes) {
    const std::string_view label = joined.substr(0, joined.find('\0'));
    code = numbering.number(label);
    joined.remove_prefix(label.size() + 1);
  }

  using Entry = std::pair<std::string_view, std::uint32_t>;
  const std::size_t count = numbering.distinct().size();
  require_memory_to_read(count * sizeof(Entry));
  std::vector<Entry> entries(count);
  for (std::uint32_t k = 0; k < count; ++k) entries[k] = {numbering.distinct()[k], k};
  numbering = {};  // Its memory serves what follows.
  std::ranges::sort(entries, {}, &Entry::first);
  std::vector<std::uint32_t> ranks(count);
  factor.distinct.resize(count);
  for (std::uint32_t k = 0; k < count; ++k) {
    factor.distinct[k] = entries[k].first;
    ranks[entries[k].second] = k;
  }
  for (std::uint32_t& code : factor.codes) code = ranks[code];
  return factor;
}

}  // namespace

void Labels::append(std::string_view label) {
  require_room(joined_, label.size() + 1);
  joined_ += label;
  joined_ += '\0';
  ++size_;
}

void Labels::fail(std::string defect) {
  defect_ = std::move(defect);
  joined_ = std::string();
  size_ = 0;
}

const Labels::Factor& Labels::factor() const {
  // Not std::call_once, which on some platforms hangs after an exception.
  const std::scoped_lock lock(mutex_);
  if (!factor_) {
    Factor factor = sorted_factor(joined_, size_);
    factor.misspelling = find_misspelling(factor.distinct);
    factor_ = std::move(factor);
  }
  return *factor_;
}

}  // namespace vecfuse::io
