#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/spelling.hpp"

namespace vecfuse::io {

/// A column of names, such as counties. Most text columns are never used, so telling the names apart waits until one
/// is.
class Labels {
 public:
  struct Factor {
    std::vector<std::string_view> distinct;  ///< Sorted.
    std::vector<std::uint32_t> codes;        ///< For each row, a position in `distinct`.
    std::optional<Misspelling> misspelling;
  };

  void append(std::string_view label);
  /// Gives the column up, at a cell that cannot be a label.
  void fail(std::string defect);

  const std::string& defect() const { return defect_; }
  std::size_t size() const { return size_; }
  /// Worked out once. Threads may share this.
  const Factor& factor() const;
  bool operator==(const Labels& other) const { return defect_ == other.defect_ && joined_ == other.joined_; }

 private:
  std::string joined_;  ///< Each is followed by a null.
  std::string defect_;
  std::size_t size_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<Factor> factor_;
};

}  // namespace vecfuse::io
