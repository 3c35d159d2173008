#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vecfuse::io {

/// Labels may be one group spelt in two ways, as `Big Stone` and `big  stone.` are.
enum class Likeness {
  Same,   ///< But for the encoding of an accent or the form of a number.
  Loose,  ///< Also but for case, spacing and a final full stop.
};

/// For each label, the position of the group that it equals, or else of the only one like it, or else `groups.size()`.
/// The groups all differ.
std::vector<std::uint32_t> find_labels(std::span<const std::string_view> labels,
                                       std::span<const std::string_view> groups, Likeness likeness);

struct LookAlikes {
  std::string_view first;
  std::string_view second;
};

/// Among labels that all differ.
std::optional<LookAlikes> find_look_alikes(std::span<const std::string_view> labels);

/// A column of names, such as counties. Most text columns are never used, so telling the names apart waits until one
/// is.
class Labels {
 public:
  struct Factor {
    std::vector<std::string_view> distinct;  ///< Sorted.
    std::vector<std::uint32_t> codes;        ///< For each row, a position in `distinct`.
    std::optional<LookAlikes> look_alikes;

    std::string_view label(std::size_t row) const { return distinct[codes[row]]; }
  };

  void append(std::string_view label);

  std::string_view front() const { return std::string_view(joined_).substr(0, joined_.find('\0')); }
  std::size_t size() const { return size_; }
  /// Worked out once. Threads may share this.
  const Factor& factor() const;
  bool operator==(const Labels& other) const { return joined_ == other.joined_; }

 private:
  std::string joined_;  ///< Each is followed by a null.
  std::size_t size_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<Factor> factor_;
};

/// Numbers as labels, such as years.
std::shared_ptr<Labels> as_labels(std::span<const double> numbers);

}  // namespace vecfuse::io
