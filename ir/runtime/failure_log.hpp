#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vecfuse::ir {

/// A routine that fails gives NaN. While one of these lives, the calls on its thread also say why.
class FailureLog {
 public:
  struct Entry {
    std::uint32_t line;
    std::string routine;
    std::string cause;  ///< A clause, such as `the matrix is not positive definite`.

    friend bool operator==(const Entry&, const Entry&) = default;
  };

  FailureLog();
  FailureLog(const FailureLog&) = delete;
  FailureLog& operator=(const FailureLog&) = delete;
  ~FailureLog();

  /// `cause()` is called only if there is a log, so an ordinary call allocates nothing.
  static void note(std::uint32_t line, const std::string& routine, auto cause) {
    if (FailureLog* log = current()) log->add({line, routine, cause()});
  }

  /// The first few, in order.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  static FailureLog*& current();
  void add(Entry entry);

  FailureLog* outer_;
  std::vector<Entry> entries_;
};

}  // namespace vecfuse::ir
