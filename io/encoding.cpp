#include "io/encoding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "io/memory.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

/// The least character that takes 2, 3 and 4 bytes.
constexpr std::array<char32_t, 3> kLeast{0x80, 0x800, 0x10000};

bool is_surrogate(char32_t c) { return c >= 0xD800 && c <= 0xDFFF; }

std::string from_utf16(std::string_view bytes, const std::string& origin) {
  const std::size_t high = bytes.starts_with('\xFE') ? 0 : 1;
  const auto broken = [&](std::size_t at) {
    return Error(Error::Kind::Data, origin + ": the file starts as UTF-16, but is not that at byte " +
                                        std::to_string(at) + "; save it as UTF-8");
  };
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) throw broken(at);
    return static_cast<unsigned char>(bytes[at + high]) << 8 | static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  require_memory_to_read(bytes.size() / 2, origin);
  text.reserve(bytes.size() / 2);
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    char32_t c = unit(at);
    if (is_surrogate(c)) {
      const char32_t low = unit(at += 2);
      if (c >= 0xDC00 || low < 0xDC00 || !is_surrogate(low)) throw broken(at);
      c = 0x10000 + ((c - 0xD800) << 10) + (low - 0xDC00);
    }
    require_room(text, c < kLeast[0] ? 1 : sizeof c);
    append_character(text, c);
  }
  return text;
}

}  // namespace

bool is_utf16(std::string_view bytes) { return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"); }

std::string_view as_utf8(std::string_view bytes, std::string& storage, const std::string& origin) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (is_utf16(bytes)) return storage = from_utf16(bytes, origin);
  return bytes.starts_with(kByteOrderMark) ? bytes.substr(kByteOrderMark.size()) : bytes;
}

std::optional<char32_t> take_character(std::string_view& text) {
  const std::string_view bytes = text;
  text.remove_prefix(1);
  const auto lead = static_cast<unsigned char>(bytes.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return lead;
  if (length == 1 || length > 4 || length > bytes.size()) return std::nullopt;
  char32_t c = lead & 0x7FU >> length;
  for (const char next : bytes.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return std::nullopt;
    c = c << 6 | (next & 0x3FU);
  }
  if (c < kLeast.at(length - 2) || c > 0x10FFFF || is_surrogate(c)) return std::nullopt;
  text.remove_prefix(length - 1);
  return c;
}

void append_character(std::string& text, char32_t c) {
  auto more = static_cast<int>(std::ranges::upper_bound(kLeast, c) - kLeast.begin());
  const char32_t lead = more == 0 ? 0 : 0xFF80U >> more;
  text += static_cast<char>(lead | c >> 6 * more);
  while (more-- > 0) text += static_cast<char>(0x80 | (c >> 6 * more & 0x3F));
}

bool is_utf8(std::string_view text) {
  while (!text.empty())
    if (!take_character(text)) return false;
  return true;
}

}  // namespace vecfuse::io
