#include "jit/tiling/slots.hpp"

#include <unordered_map>

namespace vecfuse::jit {
namespace {

using Action = Move::Action;

/// By value: the phase after which its slot may serve another.
std::unordered_map<ir::NodeId, std::size_t> last_needs(const std::vector<Phase>& phases) {
  std::unordered_map<ir::NodeId, std::size_t> last;
  for (std::size_t number = 0; number < phases.size(); ++number) {
    // A streamed slot carries rows from one tile to the next.
    const std::size_t until = phases[number].kind == Phase::Kind::StreamOut ? phases.size() : number;
    for (const Move move : phases[number].moves) {
      if (move.action == Action::Take) last[move.node] = std::max(last[move.node], until);
    }
  }
  return last;
}

}  // namespace

int assign_slots(std::vector<Phase>& phases) {
  const auto last_need = last_needs(phases);
  std::unordered_map<ir::NodeId, int> slot_of;
  std::vector<int> idle;
  int count = 0;
  for (std::size_t number = 0; number < phases.size(); ++number) {
    std::vector<Move> moves;
    for (Move move : phases[number].moves) {
      if (move.action == Action::Take) move.slot = slot_of.at(move.node);
      moves.push_back(move);
      if (!last_need.contains(move.node) || slot_of.contains(move.node)) continue;
      if (idle.empty()) idle.push_back(count++);
      moves.push_back({Action::Leave, move.node, slot_of[move.node] = idle.back()});
      idle.pop_back();
    }
    for (const Move move : moves) {
      if (move.action == Action::Take && last_need.at(move.node) == number) idle.push_back(move.slot);
    }
    phases[number].moves = std::move(moves);
  }
  return count;
}

}  // namespace vecfuse::jit
