#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "ir/runtime/externals.hpp"
#include "jit/runtime/long_loops.hpp"

// A large plan runs as a list of calls to small functions. See jit/codegen/outline.hpp.
namespace vecfuse::jit {

/// What every function of a call list gets.
struct CallContext {
  void* const* buffers;
  const std::int64_t* sizes;
  double* work;
  const StripLength* const* strips;
  double* cells;  ///< The scalars that pass from call to call.

  // In a block of a loop: what its reductions are joined to, and its rows.
  double* totals = nullptr;
  double* const* vectors = nullptr;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The arguments say which buffers, sizes, cells and constants this call is about. In a block, the rows are a tile's.
using OutlinedFunction = void (*)(const CallContext* context, const std::int64_t* arguments, std::int64_t begin,
                                  std::int64_t end);

struct OutlinedCall {
  std::size_t function;   ///< In CallList::functions.
  std::size_t arguments;  ///< Where they start in CallList::arguments.
};

/// A loop stage that LongLoops runs block by block.
struct BlockedLoop {
  std::size_t stage;
  std::size_t first_cell;             ///< Its reductions to scalars go to the cells from here on,
  std::vector<double> identities{};   ///< and start from these.
  std::vector<OutlinedCall> calls{};  ///< For each tile.
  std::int64_t tile_rows = 0;         ///< 0 if the calls take a whole block.
};

struct ExternalStage {
  std::size_t stage;
};

struct CallList {
  std::vector<std::variant<OutlinedCall, BlockedLoop, ExternalStage>> steps;
  std::vector<OutlinedFunction> functions;
  std::vector<std::int64_t> arguments;
  std::size_t cells = 0;
  bool streams = false;  ///< See ir::Variant.

  void run(const CallContext& context, LongLoops* long_loops, ir::Externals* externals) const;
};

}  // namespace vecfuse::jit
