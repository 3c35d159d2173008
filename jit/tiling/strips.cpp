#include "jit/tiling/strips.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace vecfuse::jit {

Strips::Strips(const ir::Plan& plan, const ir::Binding& binding, int lanes) : lengths_(binding.sizes.size()) {
  std::map<ir::SizeId, std::vector<const ir::BoundIndex*>> strip_invariant;
  for (const ir::Node& node : plan.program.nodes) {
    if (node.op != ir::Op::Input || !plan.variant.strip_invariant.contains(node.input())) continue;
    strip_invariant[node.size].push_back(binding.inputs[node.input()]->data<ir::BoundIndex>());
  }
  for (const auto& [size, indices] : strip_invariant) {
    std::vector<StripLength>& lengths = lengths_[size];
    lengths.assign(binding.sizes[size] / lanes, 1);
    for (std::int64_t next = std::ssize(lengths) - 1; next > 0; --next) {
      const auto repeats = [row = next * lanes, lanes](const ir::BoundIndex* entries) {
        return std::equal(entries + row - lanes, entries + row, entries + row);
      };
      if (!std::ranges::all_of(indices, repeats)) continue;
      lengths[next - 1] = std::min<int>(lengths[next] + 1, std::numeric_limits<StripLength>::max());
    }
  }
  for (const std::vector<StripLength>& lengths : lengths_) tables_.push_back(lengths.data());
}

}  // namespace vecfuse::jit
