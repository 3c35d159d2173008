#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/files.hpp"
#include "io/labels/reading.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

// Files as text, read and then bound to a program.
namespace vecfuse::test {

using Cases = std::vector<std::pair<std::string, std::string>>;

/// Messages call the files d, d2, d3 and so on.
inline Data files(const std::vector<std::string>& texts, DecimalMark mark = DecimalMark::Unstated) {
  Data all;
  for (std::size_t k = 0; k < texts.size(); ++k)
    for (auto& [name, array] : io::parse_data(texts[k], k == 0 ? "d" : "d" + std::to_string(k + 1), mark))
      io::add(all, name, std::move(array));
  return all;
}

inline Model bound(const std::string& program, const Data& data) {
  return Compiled(parse(program), {Strategy::Arena}).bind(data);
}

inline Vector result(const std::string& program, const Data& data) { return Caller(bound(program, data)).value({}); }

inline Vector result(const std::string& program, const std::string& file) { return result(program, files({file})); }

/// Each file, followed by `others`, must give its message.
inline void check_refused(const std::string& program, const Cases& cases, std::vector<std::string> others = {}) {
  others.emplace(others.begin());
  for (const auto& [file, message] : cases) {
    CAPTURE(file);
    others.front() = file;
    CHECK_THROWS_WITH(bound(program, files(others)), ContainsSubstring(message));
  }
}

}  // namespace vecfuse::test
