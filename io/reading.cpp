#include "io/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

bool same_numbers(const Array& a, const Array& b) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return a.shape == b.shape && std::ranges::equal(a.values, b.values, same);
}

}  // namespace

std::string_view plain_text(std::string_view text, const std::string& origin) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error(Error::Kind::Data, origin + ": the file is UTF-16; save it as UTF-8");
  if (text.find('\0') != std::string_view::npos)
    throw Error(Error::Kind::Data, origin + ": the file is not text; save it as JSON or CSV, in UTF-8");
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

bool spells(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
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

void add(Data& data, const std::string& name, Array array) {
  const auto found = data.find(name);
  if (found == data.end()) {
    data.emplace(name, std::move(array));
    return;
  }
  Array& earlier = found->second;
  if (!earlier.defect.empty()) return;
  if (!array.defect.empty()) {
    earlier = std::move(array);
  } else if (!same_numbers(earlier, array)) {
    earlier.defect = "is given twice with different values";
    if (array.origin != earlier.origin) earlier.defect += ", the second time in " + array.origin;
  }
}

}  // namespace vecfuse::io
