#include "io/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "io/csv/csv.hpp"
#include "io/json/json.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "io/text/errors.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

File open_file(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  check(file != nullptr);
  return file;
}

void write_all(const File& file, std::string_view text) {
  check(text.empty() || std::fwrite(text.data(), 1, text.size(), file.get()) == text.size());
  check(std::fflush(file.get()) == 0);
}

void replace(const fs::path& target, std::string_view text) {
  // In the target's folder, since a rename does not cross file systems.
  const fs::path draft = target.parent_path() / fmt::format(".vecfuse-{:08x}.tmp", std::random_device()());
  const File file = open_file(draft, "wbx");
  try {
    if (fs::exists(target)) fs::permissions(draft, fs::status(target).permissions());
    write_all(file, text);
    check(fsync(fileno(file.get())) == 0);
    fs::rename(draft, target);
  } catch (const std::system_error&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

Error file_error(const fs::path& path, std::string_view action, const std::system_error& error) {
  return usage_error("{}: cannot {} the file: {}", path.string(), action, error.code().message());
}

/// Reads on for as long as `wants_more(text, latest_block)`.
template <class WantsMore>
std::string read_while(const fs::path& path, std::size_t most_bytes, WantsMore wants_more) try {
  const File file = open_file(path, "rb");
  std::string text;
  std::array<char, 1 << 14> block{};
  for (bool more = true; more && std::feof(file.get()) == 0 && text.size() < most_bytes;) {
    const std::size_t count = std::fread(block.data(), 1, std::min(block.size(), most_bytes - text.size()), file.get());
    check(std::ferror(file.get()) == 0);
    text.append(block.data(), count);
    more = wants_more(text, std::string_view(block.data(), count));
  }
  return text;
} catch (const std::system_error& error) {
  throw file_error(path, "read", error);
}

/// The text itself and a double for each cell, going by a sample. The readers count exactly, but only once the whole
/// text is in memory.
double bytes_per_byte(std::string_view sample) {
  const std::string_view separators = sample.find_first_of(";\t") == std::string_view::npos ? ",|\r\n" : ";\t\r\n";
  const auto separates = [&](char c) { return separators.find(c) != std::string_view::npos; };
  double cells = 0;
  for (std::size_t k = 1; k < sample.size(); ++k) cells += separates(sample[k]) && !separates(sample[k - 1]) ? 1 : 0;
  return 1 + cells * sizeof(double) / static_cast<double>(sample.size());
}

/// Stops early at what cannot be text, and refuses what memory cannot hold.
std::string read_data_file(const fs::path& path) {
  std::error_code unknown;
  const std::uintmax_t file_size = fs::file_size(path, unknown);
  std::size_t granted = 0;
  return read_while(path, std::string::npos, [&](std::string& text, std::string_view block) {
    constexpr std::string_view kNulls("\0\0\0\0", 4);
    if (block.find(kNulls.substr(0, is_utf16(text) ? 4 : 1)) != std::string_view::npos) return false;
    if (text.size() <= granted) return true;
    granted = !unknown && file_size >= text.size() ? file_size : 2 * text.size();
    os::require_memory(bytes_per_byte(block) * static_cast<double>(granted),
                       [&] { return "reading " + path.string(); });
    text.reserve(granted);
    return true;
  });
}

/// Unlike a table whose title is in brackets, a list of several lines is still open at the end of the first.
bool is_json_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return false;
  const std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  return line.size() == text.size() || std::ranges::count(line, '[') > std::ranges::count(line, ']');
}

}  // namespace

std::string read_text(const fs::path& path, std::size_t most_bytes) {
  return read_while(path, most_bytes, [](const std::string&, std::string_view) { return true; });
}

void write_text(const fs::path& path, std::string_view text) try {
  if (!fs::exists(path)) {
    replace(path, text);
  } else if (fs::is_regular_file(path)) {
    replace(fs::canonical(path), text);  // A link stays a link.
  } else {
    write_all(open_file(path, "wb"), text);  // A pipe or a device must not be replaced.
  }
} catch (const std::system_error& error) {
  throw file_error(path, "write", error);
}

Data parse_data(std::string_view text, const std::string& origin, DecimalMark mark) {
  std::string storage;
  text = plain_text(text, storage, origin);
  const std::string_view content = trim(text);
  if (content.starts_with("```"))
    throw data_error("{}:1: this is a Markdown code fence; remove it, and the one at the end", origin);
  // JSON has no comments, but its reader is the one to say so.
  const bool is_json = content.starts_with('{') || is_json_list(content) || content.starts_with("//");
  return is_json ? parse_json(text, origin) : parse_csv(text, origin, mark);
}

Data read_data(const std::vector<fs::path>& paths, DecimalMark mark) {
  Data all;
  for (const fs::path& path : paths)
    for (auto& [name, array] : parse_data(read_data_file(path), path.string(), mark)) add(all, name, std::move(array));
  return all;
}

}  // namespace vecfuse::io
