// The limits of control groups, in a made-up root folder.

#include "os/memory.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"

namespace vecfuse::test {
namespace {

/// For a process in `groups`. The files' names start from sys/fs/cgroup.
std::uint64_t available(const std::string& groups, const std::vector<std::pair<std::string, std::string>>& files) {
  const Folder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    root.file(name, text);
  };
  write("proc/meminfo", "MemAvailable: 1000 kB\n");
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return os::available_memory(root.path());
}

TEST_CASE("reclaimable slab is not in use") {
  CHECK(available("0::/job\n", {{"job/memory.max", "9000"},
                                {"job/memory.current", "8000"},
                                {"job/memory.stat", "slab_unreclaimable 50\nslab_reclaimable 7000\nslab 7050\n"}}) ==
        8000);
  CHECK(available("4:memory:/job\n", {{"memory/job/memory.limit_in_bytes", "9000"},
                                      {"memory/job/memory.usage_in_bytes", "8000"},
                                      {"memory/job/memory.kmem.usage_in_bytes", "7000"}}) == 8000);
}

TEST_CASE("the memory controller may share a hierarchy") {
  for (const std::string mount : {"cpu,memory", "memory"})
    CHECK(available("4:cpu,memory:/job\n", {{mount + "/job/memory.limit_in_bytes", "700"}}) == 700);
  CHECK(available("4:name=memory:/job\n", {{"memory/job/memory.limit_in_bytes", "700"}}) == 1'024'000);
}

TEST_CASE("the limit of an outer group holds") {
  CHECK(available("0::/a/b:c\n", {{"a/b:c/memory.max", "900"}, {"a/memory.max", "800"}, {"a/memory.current", "100"}}) ==
        700);
  // A container sees only its own group, as the top one.
  CHECK(available("4:memory:/pods/one\n", {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                                           {"memory/memory.stat", "hierarchical_memory_limit 600\n"}}) == 600);
}

TEST_CASE("a group that is past its limit has no room") {
  CHECK(available("0::/\n", {{"memory.max", "900"}, {"memory.current", "901"}}) == 0);
}

}  // namespace
}  // namespace vecfuse::test
