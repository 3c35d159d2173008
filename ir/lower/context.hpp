#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "ir/lower/known_sizes.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

struct TakenRows;

/// The vector program that arrays are lowered into. An index or a matrix must be an input there, and data is quickest
/// as one, so this declares the inputs that bind is to make, each once.
class LoweringContext {
 public:
  LoweringContext(const array::Interface& interface, KnownSizes sizes, bool unrolls, std::size_t expected_nodes);

  Graph& graph() { return graph_; }
  KnownSizes& sizes() { return sizes_; }
  /// 1 if nothing is unrolled.
  std::int64_t most_pieces() const { return unrolls_ ? kMostPieces : 1; }
  /// The vector program's id for a size of the array graph.
  SizeId lowered(SizeId size);

  /// Elements of a flat array. It is a scalar if they are all the same one.
  Value view(Value source, const View& view);
  /// Whether that takes no work in a call, nor a gather at bind.
  bool is_viewed_at_bind(Value source);
  /// The positions themselves.
  Value positions(const View& view);

  /// The numbers of a declared index, from 0. Any other value stays as it is.
  Value as_numbers(Value value);
  // These three take a value of data alone.
  /// The same numbers, once bind has found them to be positions along an axis. `subscript` is for its message.
  Value checked(Value numbers, const Size& range, const std::string& subscript);
  Value as_index(Value numbers, SizeId extent);
  /// For numbers that go row by row.
  Value as_matrix(Value numbers, const Size& rows, const Size& columns);

  /// By their first piece: the arrays that are whole rows of another. See indexing.cpp.
  std::map<NodeId, std::shared_ptr<const TakenRows>> taken_rows;

 private:
  using Key = std::tuple<Input::Role, SizeId, SizeId, Origin::Kind, std::size_t, std::vector<SizeId>>;

  /// Null unless it is an input that bind makes.
  const Origin* origin_of(Value value);
  /// The same numbers in another role.
  Value declare_as(Value numbers, Input::Role role, SizeId size, SizeId extent);
  /// `source` tells computed inputs apart.
  Value declare(Input input, Origin origin, std::size_t source);

  const array::Interface& interface_;
  KnownSizes sizes_;
  bool unrolls_;
  Graph graph_;
  std::vector<SizeId> lowered_;  ///< kScalar until it is known.
  std::map<Key, std::size_t> inputs_;
  std::map<std::size_t, std::size_t> sources_;  ///< By computed input.
};

}  // namespace vecfuse::ir
