#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace vecfuse::io {

/// As `1e999` is, for a double.
bool is_too_large(std::string_view word);

/// JSON with quotes put around the words at which the parser would give up the whole file: `NaN` and `Infinity`, which
/// Python and CmdStan write bare, and numbers that are too large.
class StrictText {
 public:
  /// Throws std::bad_alloc unless there is memory for this, and for the values in it.
  StrictText(std::string_view original, const std::string& origin);

  std::string_view text() const { return patched_.empty() ? original_ : patched_; }

  /// `line:column` in the original, for an offset in text().
  std::string place(std::size_t offset) const;

 private:
  std::string_view original_;
  std::string patched_;  ///< Empty where nothing needs quotes, which saves a copy of a large file.
};

}  // namespace vecfuse::io
