#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace vecfuse::io {

// Not <cctype>, which follows the host program's locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_control(char32_t c) { return c < ' ' || (c >= 0x7F && c < 0xA0); }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Whether the bytes start with the byte-order mark of UTF-16.
bool is_utf16(std::string_view bytes);

/// The bytes of a file as UTF-8 without a byte-order mark: a view of them or, if they are UTF-16, of `storage`.
/// Throws Error for broken UTF-16.
std::string_view as_utf8(std::string_view bytes, std::string& storage, const std::string& origin);

/// as_utf8, which also throws Error for binary content.
std::string_view plain_text(std::string_view bytes, std::string& storage, const std::string& origin);

/// Removes the first character of some UTF-8 and gives it. If that is malformed, removes one byte and gives nothing.
std::optional<char32_t> take_character(std::string_view& text);

bool is_utf8(std::string_view text);

/// Unicode's normal form C, in which an accented letter has one encoding. Malformed text stays as it is.
std::string composed(std::string_view text);
/// The same without case, invisible characters, and variants such as full-width letters and no-break spaces.
std::string case_folded(std::string_view text);

}  // namespace vecfuse::io
