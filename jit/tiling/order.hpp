#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vecfuse::jit {

/// One op of a loop's body, which lists them after their operands.
struct BodyOp {
  enum class Freedom : std::uint8_t {
    Movable,
    Tied,   ///< Directly follows its one operand.
    Fixed,  ///< Stays between the same two cuts.
    Cut,    ///< The body is likely to be cut before it.
  };

  Freedom freedom;
  std::vector<std::size_t> operands{};  ///< By position in the body.
};

/// The positions of the ops in an order that leaves the fewest values alive at each cut in turn. Each such value costs
/// a store and a load for every row.
std::vector<std::size_t> order_for_cuts(const std::vector<BodyOp>& body);

}  // namespace vecfuse::jit
