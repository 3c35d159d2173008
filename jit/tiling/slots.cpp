#include "jit/tiling/slots.hpp"

#include <unordered_map>

namespace vecfuse::jit {
namespace {

using Action = TileOp::Action;

/// By value: the subloop after which its slot may serve another.
std::unordered_map<ir::NodeId, std::size_t> last_needs(const std::vector<Subloop>& subloops) {
  std::unordered_map<ir::NodeId, std::size_t> last;
  for (std::size_t number = 0; number < subloops.size(); ++number) {
    // A streamed slot carries rows from one tile to the next.
    const std::size_t until = subloops[number].kind == Subloop::Kind::StreamOut ? subloops.size() : number;
    for (const TileOp tile_op : subloops[number].tile_ops) {
      if (tile_op.action == Action::LoadSlot) last[tile_op.node] = std::max(last[tile_op.node], until);
    }
  }
  return last;
}

}  // namespace

int assign_slots(std::vector<Subloop>& subloops) {
  const auto last_need = last_needs(subloops);
  std::unordered_map<ir::NodeId, int> slot_of;
  std::vector<int> idle;
  int count = 0;
  for (std::size_t number = 0; number < subloops.size(); ++number) {
    std::vector<TileOp> tile_ops;
    for (TileOp tile_op : subloops[number].tile_ops) {
      if (tile_op.action == Action::LoadSlot) tile_op.slot = slot_of.at(tile_op.node);
      tile_ops.push_back(tile_op);
      if (!last_need.contains(tile_op.node) || slot_of.contains(tile_op.node)) continue;
      if (idle.empty()) idle.push_back(count++);
      tile_ops.push_back({Action::StoreSlot, tile_op.node, slot_of[tile_op.node] = idle.back()});
      idle.pop_back();
    }
    for (const TileOp tile_op : tile_ops) {
      if (tile_op.action == Action::LoadSlot && last_need.at(tile_op.node) == number) idle.push_back(tile_op.slot);
    }
    subloops[number].tile_ops = std::move(tile_ops);
  }
  return count;
}

}  // namespace vecfuse::jit
