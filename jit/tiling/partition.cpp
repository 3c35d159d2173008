#include "jit/tiling/partition.hpp"

#include <algorithm>

#include "jit/tiling/subloops.hpp"

namespace vecfuse::jit {
namespace {

/// Elements from `first` to before `end`.
struct Reach {
  std::int64_t first;
  std::int64_t end;
};

/// By block: the elements of a reduction's result that it may add to.
std::vector<Reach> reaches(const Partition& partition, const ir::Plan& plan, ir::NodeId id,
                           const ir::Binding& binding) {
  const ir::Node& node = plan.program[id];
  std::vector<Reach> by_block(partition.blocks, {0, binding.sizes[node.size]});
  if (sums_by_lane(plan, id)) return by_block;
  const std::size_t index = plan.program[node.args[1]].input();
  if (plan.variant.changing.contains(index)) return by_block;
  const auto* entries = binding.inputs[index]->data<ir::BoundIndex>();
  for (std::int64_t block = 0; block < partition.blocks; ++block) {
    const std::int64_t end = std::min((block + 1) * partition.block_rows, partition.rows);
    const auto [low, high] = std::ranges::minmax(std::span(entries + block * partition.block_rows, entries + end));
    // The lanes past the last row add 0 to the first element.
    by_block[block] = {end == partition.rows ? 0 : low, std::int64_t{high} + 1};
  }
  return by_block;
}

std::vector<Partition::Part> parts_of(std::int64_t blocks, std::int64_t blocks_each,
                                      const std::vector<std::vector<Reach>>& by_vector) {
  std::vector<Partition::Part> parts;
  for (std::int64_t first = 0; first < blocks; first += blocks_each) {
    Partition::Part part{first, std::min(first + blocks_each, blocks)};
    if (first > 0) {
      part.offset = parts.back().offset + parts.back().length;
      for (const std::vector<Reach>& by_block : by_vector) {
        const std::span own(by_block.begin() + first, by_block.begin() + part.end_block);
        const std::int64_t low = std::ranges::min(own, {}, &Reach::first).first;
        part.windows.push_back({low, std::ranges::max(own, {}, &Reach::end).end - low, part.length});
        part.length +=
            (part.windows.back().length + kLineDoubles - 1) / kLineDoubles * kLineDoubles;  // Threads share no line.
      }
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace

Partition::Partition(const ir::Plan& plan, const ir::Stage& stage, const ir::Binding& binding)
    : scalars(ir::reductions_in(plan.program, stage, true)),
      vectors(ir::reductions_in(plan.program, stage, false)),
      rows(binding.sizes[stage.size]),
      block_rows(ir::block_rows(rows)),
      blocks((rows + block_rows - 1) / block_rows) {
  // One thread pays for clearing and adding the windows too, so they must stay small beside the rows. Two copies of
  // the results are always allowed, or many groups would mean one thread.
  std::int64_t allowed = rows / 4;
  std::vector<std::vector<Reach>> by_vector;
  for (const ir::NodeId id : vectors) {
    by_vector.push_back(reaches(*this, plan, id, binding));
    allowed += 2 * (binding.sizes[plan.program[id].size] + kLineDoubles);
  }
  for (std::int64_t blocks_each = 1;; blocks_each *= 2) {
    // As even as can be, since few parts go to few threads.
    const std::int64_t count = std::max<std::int64_t>(1, (blocks + blocks_each - 1) / blocks_each);
    const std::int64_t even_count = count > 2 ? count - count % 2 : count;
    parts = parts_of(blocks, blocks_each == 1 ? 1 : (blocks + even_count - 1) / even_count, by_vector);
    if (parts.empty() || parts.back().offset + parts.back().length <= allowed) break;
  }
}

}  // namespace vecfuse::jit
