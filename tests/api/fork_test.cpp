// A host that forks.

#include <atomic>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/child.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/sample.hpp"

namespace vecfuse::test {
namespace {

using sample::is_right;

TEST_CASE("a model compiled before fork works in the child") {
  for (const Options& options : cpu_strategies()) {
    INFO(describe(options));
    const Model bound = sample::model(options);
    REQUIRE(is_right(bound));
    CHECK(holds_in_child([&] { return is_right(bound) && is_right(sample::model(options)); }));
  }
}

// A sanitizer's allocator is itself not safe across such a fork.
#ifndef VECFUSE_SANITIZED
TEST_CASE("a fork during other threads' first calls leaves the child a model that works") {
  for (const Options& options : cpu_strategies()) {
    INFO(describe(options));
    for (int trial = 0; trial < 10; ++trial) {
      const Model bound = sample::model(options);
      std::atomic<int> right = 0;
      std::atomic<bool> has_begun = false;
      const auto call = [&] {
        has_begun = true;
        right += is_right(bound) && is_right(sample::model(options));
      };
      {
        const std::jthread first(call);
        const std::jthread second(call);
        while (!has_begun) std::this_thread::yield();
        REQUIRE(holds_in_child([&] { return is_right(bound) && is_right(sample::model(options)); }));
      }
      CHECK(right == 2);
    }
  }
}
#endif

}  // namespace
}  // namespace vecfuse::test
