#include "jit/runtime/code_pool.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "vecfuse/error.hpp"

namespace vecfuse::jit {
namespace {

constexpr std::size_t kPagesPerMapping = 256;

[[noreturn]] void fail_to_map(const char* call) {
  const int cause = errno;
  throw Error(Error::Kind::Unavailable,
              fmt::format("the JIT cannot run here: the system refuses it executable memory ({}: {}); "
                          "the strategy 'loops' needs none",
                          call, std::generic_category().message(cause)));
}

std::shared_ptr<std::byte> map(std::size_t length) {
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail_to_map("mmap");
  return {static_cast<std::byte*>(start), [length](std::byte* pages) { munmap(pages, length); }};
}

}  // namespace

std::shared_ptr<std::byte> CodePool::add(std::size_t bytes, const std::function<void(std::byte*)>& fill) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  bytes = (bytes + page - 1) / page * page;
  if (bytes > length_ - used_) {
    const std::size_t length = std::max(bytes, kPagesPerMapping * page);
    mapping_ = map(length);
    length_ = length;
    used_ = 0;
  }
  std::byte* start = mapping_.get() + used_;
  fill(start);
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0) fail_to_map("mprotect");
  used_ += bytes;
  __builtin___clear_cache(reinterpret_cast<char*>(start), reinterpret_cast<char*>(start + bytes));
  // Freed pages keep their protection, since a change would split the mapping.
  return {start, [mapping = mapping_, bytes](std::byte* pages) { madvise(pages, bytes, MADV_DONTNEED); }};
}

}  // namespace vecfuse::jit
