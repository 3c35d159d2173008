#include "io/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "io/reading.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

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
  return {Error::Kind::Usage, fmt::format("{}: cannot {} the file: {}", path.string(), action, error.code().message())};
}

Data parse_data(std::string_view text, const std::string& origin) {
  const std::string_view content = trim(plain_text(text, origin));
  if (content.empty()) throw Error(Error::Kind::Data, origin + ": the file is empty");
  // JSON has no comments, but its reader is the one to say so.
  const bool is_json = content.starts_with('{') || content.starts_with('[') || content.starts_with("//");
  return is_json ? parse_json(text, origin) : parse_csv(text, origin);
}

}  // namespace

std::string read_text(const fs::path& path) try {
  const File file = open_file(path, "rb");
  std::string text;
  if (fs::is_regular_file(path)) text.reserve(fs::file_size(path));
  std::array<char, 1 << 14> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    check(std::ferror(file.get()) == 0);
    text.append(block.data(), count);
  }
  return text;
} catch (const std::system_error& error) {
  throw file_error(path, "read", error);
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

Data read_data(const std::vector<fs::path>& paths) {
  Data all;
  for (const fs::path& path : paths)
    for (auto& [name, array] : parse_data(read_text(path), path.string())) add(all, name, std::move(array));
  return all;
}

}  // namespace vecfuse::io
