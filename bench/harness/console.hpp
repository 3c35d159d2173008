#pragma once

#include <ostream>
#include <string>
#include <string_view>

namespace vecfuse::bench {

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool shows_progress = false;  ///< On `err`, in a line that is rewritten.
};

/// One line of a terminal, wiped when this goes.
class Progress {
 public:
  Progress(const Console& console, std::string prefix) : console_(console), prefix_(std::move(prefix)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { rewrite(""); }

  void show(const std::string& activity) const { rewrite(prefix_ + activity); }

 private:
  void rewrite(std::string_view line) const {
    if (console_.shows_progress) console_.err << "\r\x1b[K" << line << std::flush;
  }

  const Console& console_;
  std::string prefix_;
};

}  // namespace vecfuse::bench
