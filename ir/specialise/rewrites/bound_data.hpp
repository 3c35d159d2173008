#pragma once

#include <bit>
#include <map>
#include <span>

#include "ir/specialise/rewrites/rewrites.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

inline std::uint64_t bits(double number) { return std::bit_cast<std::uint64_t>(number); }

/// The data of a program under construction. It gives the numbers of whatever depends on data alone, and takes new
/// inputs and sizes.
class BoundData {
 public:
  /// The graph starts from the signature of `bound.program`, and the rest of `bound` grows with it.
  BoundData(Graph& graph, BoundProgram& bound, const Backend& interpreter)
      : graph_(graph), bound_(bound), interpreter_(interpreter) {}

  Graph& graph() const { return graph_; }
  std::size_t length(SizeId size) const;
  /// Of a value that does not vary. They last as long as this does.
  std::span<const double> numbers(Value value);
  /// Of an Input node.
  Input declaration(Value input) const { return graph_.program().input_of(graph_.id(input)); }
  const Block& block(Value input) const { return *bound_.inputs[graph_.node(input).input()]; }

  /// Under a new name that starts with `kind`, so that code does not depend on the length.
  SizeId add_size(const std::string& kind, std::size_t length);
  /// `origin` is the input, or a view of it, whose facts also hold of the new one.
  Value add_input(Input input, std::shared_ptr<const Block> block, Value origin = {});
  /// Its elements are `element(0)`, `element(1)` and so on.
  Value add_numbers(const std::string& name, SizeId size, auto element, Value origin = {}) {
    const std::size_t count = length(size);
    const auto block = allocate(count);
    for (std::size_t k = 0; k < count; ++k) block->data()[k] = element(k);
    return add_input({.name = name, .role = Input::Role::Derived, .size = size}, block, origin);
  }
  /// `element(row, column)` is called column by column.
  Value add_matrix(const std::string& name, SizeId size, SizeId extent, auto element) {
    const auto rows = static_cast<std::int64_t>(length(size));
    const auto columns = static_cast<std::int64_t>(length(extent));
    const auto block = allocate((rows + kPanelRows - 1) / kPanelRows * kPanelRows * columns);
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row)
        block->data()[matrix_offset(row, column, columns)] = element(row, column);
    }
    return add_input({.name = name, .role = Input::Role::Matrix, .size = size, .extent = extent}, block);
  }

  /// Records what was done to the work of the graph's present line.
  void note(const std::string& text);

 private:
  static std::shared_ptr<Block> allocate(std::size_t count);
  std::shared_ptr<const Block> compute(NodeId id) const;

  Graph& graph_;
  BoundProgram& bound_;
  const Backend& interpreter_;
  std::map<NodeId, std::shared_ptr<const Block>> computed_;
};

/// Throws std::bad_alloc, which makes `rewrite_with_data` give up, unless there is that much memory.
void require_memory_to_rewrite(std::size_t bytes);

/// As in `11,566`.
std::string with_commas(std::size_t count);

}  // namespace vecfuse::ir
