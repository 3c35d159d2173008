#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "ir/plan/variant.hpp"
#include "ir/vector/program.hpp"

// A plan is a program with fusion and memory decided. Back ends run it stage by stage and decide neither again.
namespace vecfuse::ir {

using BufferId = std::uint32_t;
inline constexpr BufferId kNoBuffer = std::numeric_limits<BufferId>::max();
/// Every plan starts with these buffers, the results in order. In a body, one for each input follows.
inline constexpr BufferId kParameters = 0;
inline constexpr BufferId kSeed = 1;
inline constexpr BufferId kFirstResult = 2;

struct Buffer {
  enum class Space : std::uint8_t { Parameters, Seed, Result, Bound, Scratch, Argument };

  Space space;
  std::uint32_t index = 0;  ///< Which result, which input, or which scratch buffer.
  SizeId size = kScalar;    ///< Of a result or a scratch buffer.
};

/// Where a value starts in memory, in elements.
struct Place {
  BufferId buffer = kNoBuffer;
  SizeId offset = kScalar;
};

struct Step {
  enum class Action : std::uint8_t {
    Load,     ///< From the node's place.
    Compute,  ///< From earlier steps and scalars. The source of a Gather, MatVec or prefix sum is read from its place.
    Store,    ///< To the node's place, directly after it is computed.
    Reduce,   ///< Into the node: a scalar, or for ScatterAdd and VecMat its place, which starts from zero.
  };

  Action action;
  NodeId node;
};

struct Plan;

/// A scalar keeps its value from the stage that makes it to the end; a row's values last for that row only.
/// No stage reads memory that it writes.
struct Stage {
  enum class Kind : std::uint8_t {
    Scalar,     ///< The steps, once.
    Loop,       ///< The steps for each row, the rows in any order.
    PrefixSum,  ///< One Compute step, written to its place.
    External,   ///< A Load for each operand, one Compute, and a Store for each result that is read. All lie in memory.
  };

  Kind kind;
  SizeId size = kScalar;
  std::vector<Step> steps{};
  std::vector<NodeId> invariants{};    ///< The scalars that a loop's steps use.
  std::shared_ptr<const Plan> body{};  ///< Of an External whose routine has one.
};

struct Round;

struct Plan {
  Program program;  ///< Output k lies in the result buffer k.
  std::vector<Buffer> buffers;
  std::vector<Place> places;  ///< By node.
  std::vector<Stage> stages;
  Variant variant;
  /// If rows are split across ranks, these run first. The plan's sizes and inputs include theirs.
  std::vector<Round> rounds;
  /// If set, the plan speculates, and has one more result. A call in which that is not finite is done again by this
  /// plan, which does not speculate. The sizes and inputs of the first include those of its fallback.
  std::shared_ptr<const Plan> fallback;
};

/// A plan with one result: this rank's part of some reductions. Joined with the others', it goes into the seed.
struct Round {
  Plan plan{};
  SizeId offset = kScalar;  ///< In the seed.
  std::size_t maxima = 0;   ///< So many numbers at the end are joined by their maximum, and not their sum.
};

/// The plan, its rounds, and the same of its fallback.
std::vector<const Plan*> all_plans(const Plan& plan);

/// The reductions of a loop, in order: those to scalars, or else those to vectors.
std::vector<NodeId> reductions_in(const Program& program, const Stage& stage, bool to_scalars);

/// The node of an External stage.
const Node& external_in(const Plan& plan, const Stage& stage);

/// The program must have no compound ops.
Plan make_plan(const Program& program, bool fuse);

std::string to_string(const Plan& plan);

}  // namespace vecfuse::ir
