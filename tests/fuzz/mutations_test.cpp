// The fuzzers' checks, on seeded mutations of their seeds.

#include <filesystem>
#include <set>
#include <string>

#include "io/files.hpp"
#include "tests/fuzz/exercise.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

void check_mutations(const std::string& kind, bool (*exercise)(std::string_view), int trials) {
  const std::filesystem::directory_iterator folder(std::filesystem::path(VECFUSE_FUZZ_SEEDS) / kind);
  Random random(1);
  std::multiset<bool> accepted;
  for (const std::filesystem::path& path : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    const std::string seed = io::read_text(path);
    REQUIRE(exercise(seed));
    for (int trial = 0; trial < trials; ++trial) {
      std::string text = seed;
      for (std::size_t edits = 1 + random.below(3); edits > 0; --edits) {
        const std::size_t from = random.below(seed.size());
        const std::string piece =
            trial % 8 == 0 ? std::string(1, static_cast<char>(random.below(256))) : seed.substr(from, random.below(5));
        const std::size_t at = random.below(text.size());
        text.replace(at, random.below(4), piece);
      }
      CAPTURE(text);
      REQUIRE_NOTHROW(accepted.insert(exercise(text)));
    }
  }
  CHECK(accepted.count(true) > accepted.size() / 50);
  CHECK(accepted.count(false) > accepted.size() / 50);
}

TEST_CASE("mutated text is refused with a place, or prints, parses again and compiles") {
  check_mutations("text", exercise_text, 1000);
}

TEST_CASE("mutated data files are refused by name, or bind safely") { check_mutations("data", exercise_data, 1000); }

}  // namespace
}  // namespace vecfuse::test
