#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vecfuse::io {

/// A column of names, such as counties. Most text columns are never used, so telling the names apart waits until one
/// is.
class Labels {
 public:
  struct Factor {
    std::vector<std::string_view> distinct;  ///< In the order of their first rows.
    std::vector<std::uint32_t> codes;        ///< For each row, a position in `distinct`.
  };

  void append(std::string_view label);
  /// Gives the column up, at a cell that cannot be a label.
  void fail(std::string defect);

  const std::string& defect() const { return defect_; }
  /// Threads may share this.
  const Factor& factor() const;
  bool operator==(const Labels& other) const { return defect_ == other.defect_ && joined_ == other.joined_; }

 private:
  std::string joined_;  ///< Each is followed by a null.
  std::string defect_;
  mutable std::once_flag factored_;
  mutable Factor factor_;
};

/// The positions of two labels that are probably one group spelt in two ways, as `Big Stone` and `big  stone.` are.
std::optional<std::pair<std::size_t, std::size_t>> find_look_alikes(std::span<const std::string_view> labels);

}  // namespace vecfuse::io
