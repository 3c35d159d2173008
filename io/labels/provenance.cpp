#include "io/labels/provenance.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/memory.hpp"

namespace vecfuse::io {

void RowNumbers::note(std::size_t position, std::size_t row) {
  if (!jumps_.empty() && jumps_.back().row + (position - jumps_.back().position) == row) return;
  os::require_room(jumps_);
  jumps_.push_back({position, row});
}

std::size_t RowNumbers::operator[](std::size_t position) const {
  const auto after = std::ranges::upper_bound(jumps_, position, {}, &Jump::position);
  if (after == jumps_.begin()) return position + 1;
  return after[-1].row + (position - after[-1].position);
}

const Table* Provenance::table_along(std::size_t axis) const {
  if (axis == 0) return table.get();
  if (inner_keys.contains(axis)) return inner_keys.at(axis).get();
  return axis == 1 ? headings.get() : nullptr;
}

void Provenance::set_keys(std::size_t axis, std::shared_ptr<const Labels> keys) {
  Table keyed{Table::Kind::Keyed, {{.labels = std::move(keys)}}};
  if (axis == 0 && table) keyed.summaries = table->summaries;
  (axis == 0 ? table : inner_keys[axis]) = std::make_shared<const Table>(std::move(keyed));
}

std::string Provenance::place(const std::string& name, std::size_t position) const {
  if (column == 0) return fmt::format("{}[{}]", name, position);
  return fmt::format("{}[{}] (row {}, column {})", name, position, row(position), column);
}

}  // namespace vecfuse::io
