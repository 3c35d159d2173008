#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

/// A folder with a small model whose results are exact in binary.
class Project : public Folder {
 public:
  Project() {
    file("m.vf",
         "data y[N]\nindex g[N] into J from 1\nparam a[J], b\nr = y - a[g] * b\noutput f = sum(r^2)\noutput r\n");
    file("d.json", R"({"J": 2, "y": [1, 2, 4], "g": [2, 1, 2], "note": "unused", "gaps": [null]})");
    file("x.json", R"({"b": 2, "a": [0.5, 1]})");
    file("v.json", R"({"a": [1, 0], "b": 1})");
  }

  /// Without OpenCL devices, which have tests of their own.
  Outcome run(const std::string& arguments) const {
    return run_in(*this, VECFUSE_PROGRAM, arguments, "OCL_ICD_VENDORS=.");
  }

  std::string output(const std::string& arguments) const {
    const Outcome outcome = run(arguments);
    CHECK(outcome.err == "");
    CHECK(outcome.status == 0);
    return outcome.out;
  }

  void check_refused(const std::string& arguments, const std::vector<std::string>& phrases, int status = 2) const {
    CAPTURE(arguments);
    const Outcome outcome = run(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    CHECK(std::ranges::count(outcome.err, '\n') == 1);
    for (const std::string& phrase : phrases) CHECK_THAT(outcome.err, ContainsSubstring(phrase));
  }
};

using Refusals = std::vector<std::pair<std::string, std::vector<std::string>>>;
