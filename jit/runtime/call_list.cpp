#include "jit/runtime/call_list.hpp"

#include <algorithm>

#include "jit/runtime/helpers.hpp"

namespace vecfuse::jit {
namespace {

struct LoopClosure {
  const CallList& list;
  const BlockedLoop& loop;
  double* cells;
};

/// A BlockFunction.
void run_block(void* const* buffers, const std::int64_t* sizes, double* work, const StripLength* const* strips,
               const void* closure, double* totals, double* const* vectors, std::int64_t begin, std::int64_t end) {
  const auto& [list, loop, cells] = *static_cast<const LoopClosure*>(closure);
  const CallContext context{buffers, sizes, work, strips, cells, totals, vectors, begin, end};
  std::ranges::copy(loop.identities, totals);
  const std::int64_t tile_rows = loop.tile_rows > 0 ? loop.tile_rows : end - begin;
  for (std::int64_t first = begin; first < end; first += tile_rows) {
    for (const auto [function, arguments] : loop.calls)
      list.functions[function](&context, list.arguments.data() + arguments, first, std::min(first + tile_rows, end));
  }
  if (list.streams) runtime::finish_streaming();
}

}  // namespace

void CallList::run(const CallContext& context, LongLoops* long_loops, ir::Externals* externals) const {
  for (const auto& step : steps) {
    if (const auto* call = std::get_if<OutlinedCall>(&step)) {
      functions[call->function](&context, arguments.data() + call->arguments, 0, 0);
    } else if (const auto* external = std::get_if<ExternalStage>(&step)) {
      ir::Externals::run(externals, external->stage);
    } else {
      const LoopClosure closure{*this, std::get<BlockedLoop>(step), context.cells};
      LongLoops::run(long_loops, closure.loop.stage, run_block, &closure, context.cells + closure.loop.first_cell);
    }
  }
  if (streams) runtime::finish_streaming();
}

}  // namespace vecfuse::jit
