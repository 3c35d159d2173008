#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan/backend.hpp"
#include "ir/plan/frame.hpp"

namespace vecfuse::interp {

/// Somewhere in a buffer whose address may change from call to call.
struct Address {
  void* const* buffer = nullptr;
  std::int64_t offset = 0;

  double* get() const { return static_cast<double*>(*buffer) + offset; }
};

/// An interpreter's memory: the plan's buffers, and a register for each node.
class Machine {
 public:
  Machine(const ir::Plan& plan, const ir::Binding& binding)
      : plan_(plan), binding_(binding), frame_(plan, binding), registers_(plan.program.nodes.size()) {
    for (ir::NodeId id = 0; id < plan.program.node_count(); ++id) {
      const ir::Node& node = plan.program[id];
      if (node.op == ir::Op::Constant) registers_[id] = node.constant();
      if (node.op == ir::Op::Count) registers_[id] = static_cast<double>(size(node.counted()));
    }
  }
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// Whether the node is in its register from the start.
  static bool is_preset(const ir::Node& node) { return node.op == ir::Op::Constant || node.op == ir::Op::Count; }

  const ir::Node& node(ir::NodeId id) const { return plan_.program[id]; }
  std::int64_t size(ir::SizeId id) const { return binding_.sizes[id]; }
  /// What the index or matrix of a node maps to; 0 if it has none.
  std::int64_t extent(const ir::Node& user) const {
    return ir::maps_rows(user.op) ? size(plan_.program.input_of(user.args[1]).extent) : 0;
  }

  Address place(ir::NodeId id) const {
    return {frame_.buffers() + plan_.places[id].buffer, size(plan_.places[id].offset)};
  }
  Address register_of(ir::NodeId id) const { return {&register_base_, id}; }

  void* const* buffers() const { return frame_.buffers(); }
  void enter(const ir::Call& call) { frame_.enter(call); }
  std::size_t scratch_bytes() const { return frame_.scratch_bytes() + registers_.size() * sizeof(double); }

 private:
  const ir::Plan& plan_;
  const ir::Binding& binding_;
  ir::Frame frame_;
  std::vector<double> registers_;
  void* register_base_ = registers_.data();
};

}  // namespace vecfuse::interp
