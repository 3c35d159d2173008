#include "ir/plan/memory.hpp"

#include <algorithm>
#include <map>

namespace vecfuse::ir {
namespace {

using Space = Buffer::Space;

class Allocator {
 public:
  Allocator(Plan& plan, const std::vector<bool>& stored)
      : plan_(plan), program_(plan.program), stored_(stored), zero_(plan.program.sizes.intern(0)) {}

  void run() {
    plan_.places.resize(program_.nodes.size());
    plan_.buffers = {{Space::Parameters}, {Space::Seed}};
    place_computed();
    place_inputs_and_slices();
    share_scratch();
  }

 private:
  Place new_buffer(Space space, std::size_t index, SizeId size) {
    plan_.buffers.push_back({space, static_cast<std::uint32_t>(index), size});
    return {static_cast<BufferId>(plan_.buffers.size() - 1), zero_};
  }

  Place advanced(Place place, SizeId by) {
    return {place.buffer, program_.sizes.intern(program_.sizes[place.offset] + program_.sizes[by])};
  }

  void place_computed() {
    for (std::size_t k = 0; k < program_.outputs.size(); ++k) {
      const NodeId id = program_.outputs[k].node;
      plan_.places[id] = new_buffer(Space::Result, k, program_[id].size);
    }
    for (NodeId id = program_.node_count(); id-- > 0;) {
      const Node& node = program_[id];
      if (lists_operands(node.op)) {
        for (const NodeId operand : node.operands())
          if (program_[operand].is_scalar()) plan_.places[operand] = new_buffer(Space::Scratch, 0, kScalar);
        continue;
      }
      const bool is_whole =
          node.op == Op::Concat || node.op == Op::Result || (accumulates(node.op) && !node.is_scalar());
      Place& place = plan_.places[id];
      if ((stored_[id] || is_whole) && place.buffer == kNoBuffer) place = new_buffer(Space::Scratch, 0, node.size);
      if (node.op == Op::Concat) {
        plan_.places[node.args[0]] = place;
        plan_.places[node.args[1]] = advanced(place, program_[node.args[0]].size);
      }
    }
  }

  void place_inputs_and_slices() {
    std::vector<Place> arguments;
    for (std::size_t k = 0; program_.is_body && k < program_.inputs.size(); ++k)
      arguments.push_back(new_buffer(Space::Argument, k, program_.inputs[k].size));
    for (NodeId id = 0; id < program_.node_count(); ++id) {
      const Node& node = program_[id];
      if (node.op == Op::Slice) plan_.places[id] = advanced(plan_.places[node.args[0]], node.offset());
      if (node.op != Op::Input) continue;
      const Input& input = program_.input_of(id);
      if (program_.is_body) {
        plan_.places[id] = arguments[node.input()];
        continue;
      }
      plan_.places[id] = input.varies() ? Place{input.role == Input::Role::Param ? kParameters : kSeed, input.offset}
                                        : new_buffer(Space::Bound, node.input(), node.size);
    }
  }

  template <class Visit>
  void for_each_scratch_use(const Stage& stage, Visit visit) const {
    const auto use = [&](NodeId id) {
      const BufferId buffer = plan_.places[id].buffer;
      if (buffer != kNoBuffer && plan_.buffers[buffer].space == Space::Scratch) visit(buffer);
    };
    for (const Step step : stage.steps) {
      use(step.node);
      if (step.action == Step::Action::Compute) std::ranges::for_each(program_[step.node].operands(), use);
    }
  }

  /// A buffer that has had its last use serves the next of its size, the most recent first as it is still in cache.
  void share_scratch() {
    std::vector<const Stage*> last_use(plan_.buffers.size());
    for (const Stage& stage : plan_.stages) for_each_scratch_use(stage, [&](BufferId id) { last_use[id] = &stage; });

    std::vector<Buffer> shared;
    std::vector<BufferId> renamed(plan_.buffers.size(), kNoBuffer);
    const auto keep = [&](BufferId id) {
      renamed[id] = static_cast<BufferId>(shared.size());
      shared.push_back(plan_.buffers[id]);
    };
    for (BufferId id = 0; id < plan_.buffers.size(); ++id) {
      if (plan_.buffers[id].space != Space::Scratch) keep(id);
    }
    std::uint32_t scratch_count = 0;
    std::map<SizeId, std::vector<BufferId>> idle;
    for (const Stage& stage : plan_.stages) {
      for_each_scratch_use(stage, [&](BufferId id) {
        if (renamed[id] != kNoBuffer) return;
        if (std::vector<BufferId>& fitting = idle[plan_.buffers[id].size]; !fitting.empty()) {
          renamed[id] = fitting.back();
          fitting.pop_back();
        } else {
          keep(id);
          shared.back().index = scratch_count++;
        }
      });
      for_each_scratch_use(stage, [&](BufferId id) {
        if (last_use[id] != &stage) return;
        last_use[id] = nullptr;
        idle[plan_.buffers[id].size].push_back(renamed[id]);
      });
    }
    for (Place& place : plan_.places) {
      if (place.buffer != kNoBuffer) place.buffer = renamed[place.buffer];
    }
    plan_.buffers = std::move(shared);
  }

  Plan& plan_;
  Program& program_;
  const std::vector<bool>& stored_;
  SizeId zero_;
};

}  // namespace

Program insert_copies(const Program& program) {
  std::vector<std::uint32_t> homes_wanted(program.nodes.size());
  for (const Output& output : program.outputs) ++homes_wanted[output.node];
  const auto gives_home = [&](Op op, NodeId operand) {
    return op == Op::Concat || (lists_operands(op) && program[operand].is_scalar());
  };
  for (const Node& node : program.nodes) {
    for (const NodeId operand : node.operands()) homes_wanted[operand] += gives_home(node.op, operand);
  }

  // A node's copies follow it directly. Homes are handed out in that order, the node itself first if it can move.
  Program result{program, {}, {}};
  std::vector<NodeId> moved_to(program.nodes.size());
  std::vector<NodeId> next_to_place(program.nodes.size());
  for (NodeId id = 0; id < program.node_count(); ++id) {
    Node node = program[id];
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      node.args[k] = gives_home(node.op, node.args[k]) ? next_to_place[node.args[k]]++ : moved_to[node.args[k]];
    }
    const bool movable = !node.is_scalar() && node.op != Op::Input && node.op != Op::Slice;
    moved_to[id] = result.node_count();
    next_to_place[id] = moved_to[id] + (movable ? 0 : 1);
    result.nodes.push_back(node);
    for (std::uint32_t home = movable ? 1 : 0; home < homes_wanted[id]; ++home) {
      result.nodes.push_back({Op::Copy, node.varies, node.exactness, node.size, {moved_to[id]}, node.line});
    }
  }
  for (const Output& output : program.outputs) result.outputs.push_back({output.name, next_to_place[output.node]++});
  return result;
}

void assign_memory(Plan& plan, const std::vector<bool>& stored) { Allocator(plan, stored).run(); }

}  // namespace vecfuse::ir
