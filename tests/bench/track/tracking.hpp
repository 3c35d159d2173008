#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// Stored runs as text, and a folder in which to give them to `fusebench`.
namespace vecfuse::test {

inline std::string row(const std::string& name, double time, const std::string& more = R"("time_unit": "ns")") {
  return fmt::format(R"({{"name": "{}", "real_time": {}, {}}})", name, time, more);
}

inline std::string document(const std::string& rows, const std::string& context = "") {
  return fmt::format(R"({{"context": {{{}}}, "benchmarks": [{}]}})", context, rows);
}

class Tracking : public Folder {
 public:
  int status_of(const std::string& arguments) {
    const Outcome outcome = run_in(*this, VECFUSE_FUSEBENCH, arguments);
    out = outcome.out;
    err = outcome.err;
    UNSCOPED_INFO("fusebench " << arguments << "\n" << out << err);
    return outcome.status;
  }

  int compare(const std::string& base, const std::string& next, const std::string& flags = "") {
    file("base.json", base);
    file("new.json", next);
    return status_of("compare base.json new.json " + flags);
  }

  /// A stand-in for a build, whose times do not depend on a clock.
  void build(const std::string& name, const std::string& commands) const {
    const std::string script = "#!/bin/sh\n[ \"$1\" = --version ] && exec echo fusebench 0\nfor json; do :; done\n";
    std::filesystem::permissions(file(name, script + commands), std::filesystem::perms::owner_all);
  }

  void build_with_time(const std::string& name, double time, const std::string& context = "") const {
    build(name, fmt::format("echo '{}' >\"$json\"", document(row("chain/value/jit/n:919/ops:7", time), context)));
  }

  std::string text_of(const std::string& name) const { return io::read_text(path() / name); }

  std::string out;
  std::string err;
};

}  // namespace vecfuse::test
