#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "ir/lower/known_sizes.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

class ScanBuilder;
struct TakenRows;

/// The vector program that arrays are lowered into. An index or a matrix must be an input there, and data is quickest
/// as one, so this declares the inputs that bind is to make, each once.
class LoweringContext {
 public:
  LoweringContext(const array::Interface& interface, KnownSizes sizes, bool unrolls, bool multiplies_by_kernel,
                  std::size_t expected_nodes);

  /// A body that is being lowered.
  struct Body {
    ScanBuilder* scan = nullptr;
    std::vector<Value> arguments{};  ///< If it is no scan's.
  };
  /// It is, for as long as this lives.
  class InBody {
   public:
    InBody(LoweringContext& context, Body body) : context_(context) { context.bodies_.push_back(std::move(body)); }
    InBody(const InBody&) = delete;
    InBody& operator=(const InBody&) = delete;
    ~InBody() { context_.bodies_.pop_back(); }

    void set_arguments(std::vector<Value> arguments) { context_.bodies_.back().arguments = std::move(arguments); }

   private:
    LoweringContext& context_;
  };
  bool is_in_body() const { return !bodies_.empty(); }
  /// The innermost body whose arguments the value depends on, counted from 1; or 0.
  std::size_t depth(Value value);
  /// `work` of the value's history, row by row. The value depends on the rows of a scan, but not on its states.
  Value by_steps(Value value, const std::function<Value(Value)>& work);

  Graph& graph() { return graph_; }
  KnownSizes& sizes() { return sizes_; }
  /// 1 if nothing is unrolled.
  std::int64_t most_pieces() const { return unrolls_ ? kMostPieces : 1; }
  /// See LoweringOptions.
  bool multiplies_by_kernel() const { return multiplies_by_kernel_; }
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
  // These three take a value of data alone, which for the first two may change from step to step of a scan.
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
  bool multiplies_by_kernel_;
  Graph graph_;
  std::vector<SizeId> lowered_;  ///< kScalar until it is known.
  std::vector<Body> bodies_;
  std::map<Key, std::size_t> inputs_;
  std::map<std::size_t, std::size_t> sources_;  ///< By computed input.
};

}  // namespace vecfuse::ir
