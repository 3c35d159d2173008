#include "opencl-backend/codegen/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>

namespace vecfuse::opencl {
namespace {

using Content = PackedBuffer::Content;
using Passing = Parameter::Passing;

struct PackedBufferKind {
  std::string_view name;
  Type type;
  Passing passing;
  /// Up to this many arrays have a buffer each, which entry points can share; further ones are packed in with them.
  std::size_t most;
};

/// By Content. In all they take under a third of the 1,024 bytes of arguments that every device has.
constexpr std::array kPackedBufferKinds{
    PackedBufferKind{"parameters", Type::Real, Passing::Read, 1},
    PackedBufferKind{"seed", Type::Real, Passing::Read, 1},
    PackedBufferKind{"result", Type::Real, Passing::Write, SIZE_MAX},  // Each is read back on its own.
    PackedBufferKind{"scratch", Type::Real, Passing::Write, 8},
    PackedBufferKind{"data", Type::Real, Passing::Read, 16},
    PackedBufferKind{"index", Type::Int, Passing::Read, 6},
    PackedBufferKind{"sorted", Type::Int, Passing::Read, 6},
};

}  // namespace

std::vector<ir::NodeId> totals_of(const ir::Program& program, const ir::Stage& stage) {
  std::vector<ir::NodeId> totals = ir::reductions_in(program, stage, true);
  std::ranges::stable_partition(totals, [&](ir::NodeId id) { return ir::join_op(program[id].op) == ir::Op::Add; });
  return totals;
}

DeviceLayout::DeviceLayout(const ir::Plan& plan) : plan_(plan) {
  const ir::Program& program = plan.program;
  std::vector<const ir::Stage*> made_in(program.nodes.size());
  for (const ir::Stage& stage : plan.stages) {
    for (const ir::NodeId id : totals_of(program, stage)) slots_.try_emplace(id, slot_count());
    for (const ir::Step step : stage.steps) {
      made_in[step.node] = &stage;
      if (step.action == ir::Step::Action::Load) continue;
      for (const ir::NodeId id : program[step.node].operands()) {
        if (program[id].is_scalar() && made_in[id] != &stage && !is_at_hand(id)) slots_.try_emplace(id, slot_count());
      }
    }
  }
}

bool DeviceLayout::is_at_hand(ir::NodeId id) const {
  const ir::Op op = plan_.program[id].op;
  if (op == ir::Op::Slice) return plan_.buffers[plan_.places[id].buffer].space != ir::Buffer::Space::Scratch;
  return ir::category(op) == ir::Category::Leaf;
}

Location DeviceLayout::find(Content content, std::uint64_t key, std::uint32_t member) {
  auto& arrays = arrays_[content];
  if (const auto found = arrays.find(key); found != arrays.end()) return found->second;
  const PackedBufferKind& kind = kPackedBufferKinds.at(static_cast<std::size_t>(content));
  const std::string name = fmt::format("{}{}", kind.name, arrays.size() % kind.most);
  const auto [number, is_new] = packed_buffer_numbers_.try_emplace(name, packed_buffers_.size());
  if (is_new) packed_buffers_.push_back({content, {name, kind.type, kind.passing}, {}});
  std::vector<std::uint32_t>& members = packed_buffers_[number->second].members;
  members.push_back(member);
  return arrays[key] = {number->second, static_cast<std::uint32_t>(members.size() - 1)};
}

Location DeviceLayout::place(ir::NodeId id) {
  const auto [buffer_id, offset] = plan_.places[id];
  const ir::Buffer& buffer = plan_.buffers[buffer_id];
  Location location;
  switch (buffer.space) {
    case ir::Buffer::Space::Parameters: location = find(Content::Parameters, 0, 0); break;
    case ir::Buffer::Space::Seed: location = find(Content::Seed, 0, 0); break;
    case ir::Buffer::Space::Result: location = find(Content::Result, buffer.index, buffer.index); break;
    case ir::Buffer::Space::Scratch: location = find(Content::Scratch, buffer.index, buffer.size); break;
    case ir::Buffer::Space::Argument: throw std::logic_error("a body cannot run on a device");
    case ir::Buffer::Space::Bound: {
      const bool is_index = plan_.program.inputs[buffer.index].role == ir::Input::Role::Index;
      location = find(is_index ? Content::Indices : Content::Reals, buffer.index, buffer.index);
      break;
    }
  }
  location.offset = offset;
  return location;
}

Location DeviceLayout::positions(ir::NodeId index) {
  const auto input = static_cast<std::uint32_t>(plan_.program[index].input());
  return find(Content::Positions, input, input);
}

Location DeviceLayout::staging(ir::SizeId size, std::size_t k) {
  // The upper half of the key keeps these apart from the plan's own scratch.
  return find(Content::Scratch, (std::uint64_t{k + 1} << 32) | size, size);
}

std::size_t DeviceLayout::entry(const Location& location) {
  const auto [found, is_new] = entries_.try_emplace(location, table_.size());
  if (is_new) table_.push_back(location);
  return found->second;
}

}  // namespace vecfuse::opencl
