#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/specialise/rewrites/bound_data.hpp"
#include "ir/specialise/rewrites/row_classes.hpp"

// A vector is *row-local* if each of its rows depends on nothing but the same row of some data vectors, indices and
// matrices, its *sources*, and on values that are not of its rows. Equal rows of the sources then give equal results,
// and the work can be done for any choice of the rows.
namespace vecfuse::ir {

/// Some rows of a size, which have a size of their own.
struct Selection {
  std::vector<Row> rows;
  SizeId size = kScalar;
  std::optional<NodeId> identity{};  ///< An index that counts through these rows, so that a gather by it does nothing.
  std::map<NodeId, Value> copies{};  ///< What the nodes so far have become for these rows.
};

/// Rows that some work cannot tell apart, with the first of each class.
struct Partition {
  RowClasses classes;
  Selection representatives;
};

class RowWork {
 public:
  explicit RowWork(BoundData& data);

  bool is_row_local(Value value);

  /// By the sources of values of one size, without the rows where `mask`, which is 1 or data, is 0. Null if a value is
  /// not row-local, or if there are no classes or more than `most`. Values with the same sources share one partition.
  Partition* partition(std::span<const Value> values, SizeId size, Value mask, std::size_t most);

  /// A row-local value, an index or a matrix, for those rows alone. Scalars stay as they are.
  Value restricted(Value value, Selection& selection);

 private:
  /// The sources, the size and the mask.
  using Key = std::tuple<std::vector<NodeId>, SizeId, NodeId>;

  struct Attempt {
    std::size_t most = 0;
    std::optional<Partition> partition;
  };

  /// With their sources, in order.
  std::vector<NodeId> work_behind(std::span<const Value> values);
  std::optional<Partition> classify(std::span<const NodeId> sources, SizeId size, Value mask, std::size_t most);
  Value restricted_source(Value source, const Selection& selection);

  BoundData& data_;
  Graph& graph_;
  std::vector<bool> is_row_local_;
  std::size_t visits_ = 0;
  std::map<Key, Attempt> attempts_;
  std::pair<Key, std::size_t> last_failure_;  ///< With the most classes that it allowed.
};

}  // namespace vecfuse::ir
