#include "io/text/encoding.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "io/text/errors.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

std::string from_utf16(std::string_view bytes, const std::string& origin) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw data_error("{}: this system's iconv cannot read UTF-16; save the file as UTF-8", origin);
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  os::require_memory_to_read(bytes.size() / 2, origin);
  text.reserve(bytes.size() / 2);
  char* in = const_cast<char*>(bytes.data());
  std::array<char, 1 << 14> block{};
  for (std::size_t left = bytes.size(); left > 0;) {
    char* out = block.data();
    std::size_t room = block.size();
    if (iconv(opened, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG) {
      throw data_error("{}: the file starts as UTF-16, but is not that at byte {}; save it as UTF-8", origin,
                       bytes.size() - left);
    }
    os::require_room(text, block.size() - room);
    text.append(block.data(), out);
  }
  return text;
}

const std::uint8_t* bytes_of(std::string_view text) { return reinterpret_cast<const std::uint8_t*>(text.data()); }

std::string normal_form(std::string_view text, int options) {
  std::uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

}  // namespace

bool is_utf16(std::string_view bytes) { return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"); }

std::string_view as_utf8(std::string_view bytes, std::string& storage, const std::string& origin) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (is_utf16(bytes)) return storage = from_utf16(bytes, origin);
  return bytes.starts_with(kByteOrderMark) ? bytes.substr(kByteOrderMark.size()) : bytes;
}

std::optional<char32_t> take_character(std::string_view& text) {
  std::int32_t character = 0;
  const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &character);
  text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  return length > 0 ? std::optional<char32_t>(character) : std::nullopt;
}

bool is_utf8(std::string_view text) {
  while (!text.empty())
    if (!take_character(text)) return false;
  return true;
}

std::string composed(std::string_view text) { return normal_form(text, UTF8PROC_COMPOSE); }

std::string case_folded(std::string_view text) {
  return normal_form(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

std::string_view plain_text(std::string_view bytes, std::string& storage, const std::string& origin) {
  const std::string_view text = as_utf8(bytes, storage, origin);
  if (text.find('\0') != std::string_view::npos)
    throw data_error("{}: the file is not text; save it as JSON or CSV, in UTF-8", origin);
  return text;
}

}  // namespace vecfuse::io
