#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/labels/provenance.hpp"
#include "vecfuse/data.hpp"

namespace vecfuse::io {

/// Makes an Array of the numbers and brackets of one JSON value. It keeps the first defect, and ignores the rest.
class ArrayReader {
 public:
  ArrayReader(std::string name, const std::string& origin);

  void number(double value);
  void string(const std::string& text);
  void unusable(const std::string& what);

  /// An object is a list with a label for each entry.
  void open(bool is_object);
  void key(const std::string& label);
  void close();

  void finish(Data& data, const std::shared_ptr<Table>& lists);

 private:
  struct Axis {
    std::optional<std::size_t> length{};  ///< Once its first list is closed.
    std::size_t count = 0;                ///< Of the entries so far in the list that is open.
    std::shared_ptr<Labels> keys{};       ///< If its lists are objects.
    std::string key{};                    ///< The latest.
  };

  bool failed() const { return !array_.defect.empty(); }
  /// Labels are no numbers, but their brackets are still followed.
  bool has_stopped() const { return failed() && !labels_; }
  void fail(std::string defect);
  /// For a fault that also makes it useless as labels.
  void stop(std::string defect);
  void store(double value);
  void refuse(const std::string& what);
  void end_labels(std::string_view cause);
  void advance();
  /// `y[2, "Cass"]`, for the entry that is being read, or else for the first.
  std::string entry(std::size_t depth, bool is_first = false) const;
  std::string position() const { return " at " + entry(depth_); }

  std::string name_;
  Array array_;
  std::shared_ptr<Labels> labels_;  ///< While all entries are strings.
  std::vector<Axis> axes_;
  std::size_t depth_ = 0;  ///< Open brackets.
  bool has_entries_ = false;
};

}  // namespace vecfuse::io
