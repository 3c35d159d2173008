#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/bind/grouping.hpp"
#include "io/labels/provenance.hpp"

namespace vecfuse::api {

/// An array with an entry for each group along one axis, and the key that tells which entry is which group's.
/// Where that would be a guess, its functions throw Error.
class GroupTable {
 public:
  /// `keys` are the columns beside the array that the program does not read. `indices` point into the groups.
  GroupTable(const Given& given, std::size_t axis, const std::vector<const io::Key*>& keys,
             std::span<const Given> indices);

  const Given& given() const { return given_; }
  std::size_t axis() const { return axis_; }
  /// At first only that of an array given by label, or a column named like an index.
  const io::Key* key() const { return key_; }
  /// Those of the key, or null.
  const io::Labels* labels() const { return labels_.get(); }

  /// If there is no key yet, takes the column of text that has these labels.
  void find_key(std::span<const std::string_view> groups);
  /// The labels of the key that are none of the groups.
  std::vector<std::string_view> further_groups(std::span<const std::string_view> groups) const;
  /// Whether the key has just the numbers that the indices count in.
  bool is_keyed_by_position() const;

  /// For each group, the position of its entry. Empty if they are in order. Without a grouping, the groups are
  /// numbered.
  std::vector<std::size_t> match(const Grouping* grouping, const std::string& size_name) const;

 private:
  std::size_t length() const;
  std::vector<std::string> positions() const;
  std::string describe(const io::Key& key) const;
  std::string describe_entry(std::size_t position) const;
  void take(const io::Key& key);
  std::vector<std::size_t> match_key(std::span<const std::string> groups, const std::string& size_name) const;
  void require_no_rival(std::span<const std::string> groups) const;
  void require_no_numeric_key() const;
  [[noreturn]] void refuse_rival(const io::Key& key) const;
  [[noreturn]] void refuse_without_key(const Grouping& grouping) const;

  Given given_;
  std::size_t axis_;
  io::Table::Kind kind_ = io::Table::Kind::Lists;
  std::vector<const io::Key*> keys_;
  std::span<const Given> indices_;
  int from_ = 0;
  const io::Key* key_ = nullptr;
  const io::Key* identifiers_ = nullptr;  ///< A column of numbers that is named like a key.
  std::shared_ptr<const io::Labels> labels_;
};

/// Null unless the array has one for that axis.
const io::Table* table_of(const Array& array, std::size_t axis);

bool is_by_label(const Array& array);

/// Refuses two tables whose rows meet by position, if a column that both have would pair them otherwise.
void require_same_order(const Given& given, const Given& other, const std::function<double(std::size_t)>& row_in_given);

/// The array with the entries at `positions` along one axis.
Array in_group_order(const Array& array, std::size_t axis, std::span<const std::size_t> positions);

}  // namespace vecfuse::api
