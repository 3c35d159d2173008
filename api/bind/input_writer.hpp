#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/bind/bind.hpp"

// The user's arrays, copied into the inputs of a vector program in the layout that back ends read.
namespace vecfuse::api {

/// Fills the block of one input from a flat array, by the input's view. That allocates nothing.
class InputWriter {
 public:
  /// `from` is taken off each number. Throws Error if an index would point too far.
  InputWriter(const ir::Signature& signature, const ir::Input& input, const SizeValues& sizes, int from = 0);

  std::size_t bytes() const;
  std::shared_ptr<ir::Block> allocate() const;
  /// The entries of an index are in range. Without a source, the numbers are the positions themselves.
  void write(std::span<const double> source, const ir::Block& block) const;
  /// Whether it holds all of an array with so many elements, in order.
  bool is_whole(std::size_t count) const { return is_in_order_ && offset_ == 0 && std::cmp_equal(count_, count); }
  /// The inverse of `write`, for such an input.
  std::vector<double> read(const ir::Block& block) const;

 private:
  struct Axis {
    std::int64_t length;
    std::int64_t stride;
  };

  template <class Put>
  void walk(std::size_t axis, std::int64_t position, std::int64_t& written, const Put& put) const;

  ir::Input::Role role_;
  std::int64_t count_;
  std::int64_t columns_ = 1;
  std::int64_t offset_;
  std::vector<Axis> axes_;
  bool is_in_order_;
  bool has_source_;
  int from_;
};

struct CopiedInputs {
  Inputs inputs;  ///< With nulls for those that are not wanted, are computed, or do not come from data.
  ir::InputSet not_finite;
};
/// Every array is checked, whether or not it is wanted.
CopiedInputs copy_inputs(const array::Interface& interface, const ir::Signature& signature, const ir::InputSet& wanted,
                         const SizeValues& sizes, const ResolvedInputs& data);

/// Stops at the first value that is no whole number in range, and gives how many it wrote.
std::size_t write_index(std::span<const double> values, int from, std::int64_t extent, ir::BoundIndex* entries);

}  // namespace vecfuse::api
