// The executable memory of jit.

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <future>
#include <optional>

#include "tests/support/catch.hpp"
#include "tests/support/child.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/sample.hpp"

namespace {

/// Asked before pages become executable, which is the last step of a compile.
thread_local bool (*may_execute)() = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): it stands in for glibc's.
extern "C" int mprotect(void* start, size_t bytes, int protection) noexcept {
  if ((protection & PROT_EXEC) == 0 || may_execute == nullptr || may_execute()) {
    return static_cast<int>(syscall(SYS_mprotect, start, bytes, protection));
  }
  errno = EACCES;
  return -1;
}

namespace vecfuse::test {
namespace {

using sample::is_right;

int executable_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find(" r-xp ") != std::string::npos;
  return count;
}

TEST_CASE("functions share their mappings, and outlive their neighbours") {
  std::vector<Model> models;
  const int before = executable_mappings();
  for (int k = 0; k < 300; ++k) {
    models.push_back(Compiled(parse(fmt::format("param a\noutput f = a + {}", k))).bind({}));
    Workspace(models.back()).prepare(Mode::Value);
  }
  CHECK(executable_mappings() - before <= 3);
  for (int k = 299; k >= 0; --k) {
    REQUIRE(Caller(models.back()).value({0.5}) == Vector{k + 0.5});
    models.pop_back();
  }
  CHECK(executable_mappings() - before <= 1);
}

TEST_CASE("where executable memory is forbidden, the error gives the cause and a strategy that works") {
  const Model model = sample::model();
  may_execute = [] { return false; };
  CHECK_THROWS_WITH(is_right(model), ContainsSubstring("executable memory (mprotect: Permission denied)") &&
                                         ContainsSubstring("'loops'"));
  CHECK(is_right(sample::model({Strategy::Loops})));
  may_execute = nullptr;
  CHECK(is_right(model));
}

TEST_CASE("freeing a model does not wait for another thread's compile") {
  CHECK(holds_in_child([] {
    static std::promise<void> is_compiling;
    static std::promise<void> is_freed;
    std::optional<Model> model = sample::model();
    const bool was_right = is_right(*model);
    std::future<bool> other = std::async(std::launch::async, [] {
      may_execute = [] {
        may_execute = nullptr;
        is_compiling.set_value();
        is_freed.get_future().wait();
        return true;
      };
      return is_right(sample::model());
    });
    is_compiling.get_future().wait();
    model.reset();
    is_freed.set_value();
    return was_right && other.get();
  }));
}

}  // namespace
}  // namespace vecfuse::test
