#pragma once

#include <string_view>

// What the fuzzers and the seeded tests do with any bytes. An Error is the right answer to most; a broken property
// throws std::logic_error.
namespace vecfuse::test {

/// Parses them, prints and parses that again, and compiles every mode. False if they are refused.
bool exercise_text(std::string_view bytes);

/// Reads them as a data file, and binds that to programs that use each kind of input. False if they are refused.
bool exercise_data(std::string_view bytes);

}  // namespace vecfuse::test
