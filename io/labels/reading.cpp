#include "io/labels/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "io/labels/provenance.hpp"
#include "io/text/encoding.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

bool is_usable(const Array& array) { return array.defect.empty() || labels_of(array) != nullptr; }

/// The arrays that share a name, or nothing if one is unusable or two are of one file.
std::vector<Array> join_namesakes(const Array& earlier, const Array& later) {
  std::vector<Array> namesakes =
      is_usable(earlier) || !earlier.provenance ? std::vector{earlier} : earlier.provenance->namesakes;
  if (namesakes.empty() || !is_usable(later) || namesakes.back().origin == later.origin) return {};
  namesakes.push_back(later);
  return namesakes;
}

bool same_labels(const Labels* a, const Labels* b) { return a == nullptr || b == nullptr ? a == b : *a == *b; }

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string_view plain_text(std::string_view bytes, std::string& storage, const std::string& origin) {
  const std::string_view text = as_utf8(bytes, storage, origin);
  if (text.find('\0') != std::string_view::npos)
    throw Error(Error::Kind::Data, origin + ": the file is not text; save it as JSON or CSV, in UTF-8");
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (blank(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(blank(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (blank(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(blank(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

bool spells(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, lower);
}

std::string loose_name(std::string_view name) {
  std::string loose;
  for (const char c : case_folded(name)) {
    const bool is_gap = static_cast<unsigned char>(c) <= ' ' || c == '_' || c == '.' || c == '-';
    if (!is_gap || !loose.ends_with('_')) loose += is_gap ? '_' : c;
  }
  return loose;
}

std::optional<double> non_finite(std::string_view word) {
  const bool negative = word.starts_with('-');
  if (negative || word.starts_with('+')) word.remove_prefix(1);
  if (spells(word, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (spells(word, "inf") || spells(word, "infinity"))
    return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  return std::nullopt;
}

std::string excerpt(std::string_view text, std::size_t limit) {
  std::string shown;
  for (const char c : text.substr(0, limit)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02X}", byte);
  }
  return text.size() > limit ? shown + "..." : shown;
}

Array empty_array(const std::string& origin) {
  Array array(std::vector<double>{});
  array.origin = origin;
  return array;
}

bool is_column(const Array& array) { return array.provenance && array.provenance->column > 0; }

const Labels* labels_of(const Array& array) { return array.provenance ? array.provenance->labels.get() : nullptr; }

const Labels* keys_of(const Array& array) {
  const Table* table = array.provenance ? array.provenance->table.get() : nullptr;
  return table != nullptr && table->kind == Table::Kind::Keyed ? table->keys.front().labels.get() : nullptr;
}

bool same_values(const Array& a, const Array& b) {
  if (!is_usable(a) || !is_usable(b) || !same_labels(keys_of(a), keys_of(b))) return false;
  if (!a.defect.empty() || !b.defect.empty()) return same_labels(labels_of(a), labels_of(b));
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  const bool same_shape = a.shape == b.shape || a.shape.size() + b.shape.size() == 1;  // 3 is [3].
  return same_shape && std::ranges::equal(a.values, b.values, same);
}

void add(Data& data, const std::string& name, Array array) {
  const auto found = data.find(name);
  if (found == data.end()) {
    data.emplace(name, std::move(array));
    return;
  }
  Array& earlier = found->second;
  if (same_values(earlier, array)) return;
  const bool are_columns = is_column(earlier) && is_column(array);
  std::vector<Array> namesakes = join_namesakes(earlier, array);
  const bool are_usable = is_usable(earlier) && is_usable(array);
  if (are_usable) {
    earlier.defect = "is given twice with different values";
    if (array.origin != earlier.origin) earlier.defect += ", the second time in " + array.origin;
  } else if (is_usable(earlier)) {
    earlier = std::move(array);
  }
  if (!earlier.provenance) return;
  // Sizes pass over columns, so a clash with anything else must not look like one.
  earlier.provenance = std::make_shared<const Provenance>(
      Provenance{.column = are_columns ? earlier.provenance->column : 0, .namesakes = std::move(namesakes)});
}

}  // namespace vecfuse::io
