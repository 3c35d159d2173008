#include "opencl-backend/runner.hpp"

#include <algorithm>
#include <limits>

#include "opencl-backend/queue.hpp"

namespace vecfuse::opencl {
namespace {

using Content = PackedBuffer::Content;
using Role = ir::Input::Role;

/// Enough for a GPU to hide its memory's latency. Beyond that, work-items take further rows.
constexpr std::int64_t kGroupsPerComputeUnit = 16;

/// Every launch is prepared here, so a call only writes the parameters, submits them all, reads, and waits once.
class DeviceRunner : public ir::Runner {
 public:
  DeviceRunner(const Executable& executable, const ir::Binding& binding, const Resident& resident)
      : executable_(executable),
        program_(executable.plan.program),
        context_(executable.session.context),
        binding_(binding),
        resident_(resident),
        sequence_(context_, executable.session.shared_kernels),
        queue_(context_, executable.timed) {
    allocate();
    for (std::size_t k = 0; k < executable.stages.size(); ++k) {
      const auto& [kernel, epilogues] = executable.stages[k];
      if (kernel) add_kernel(*kernel, executable.plan.stages[k]);
      for (const Epilogue& epilogue : epilogues) add_epilogue(epilogue, size(executable.plan.stages[k].size));
    }
  }

  void run(const ir::Call& call) override {
    require_own_driver();
    try {
      submit(call);
      queue_.wait();
    } catch (...) {
      queue_.abandon();
      executable_.session.has_failed = true;
      for (std::size_t k = 0; k < call.results.size(); ++k) {
        std::fill_n(call.results[k], result_length(k), std::numeric_limits<double>::quiet_NaN());
      }
      throw;
    }
  }

  std::size_t scratch_bytes() const override { return sequence_.scratch_bytes(); }
  DeviceTime device_time() const override { return queue_.time(); }

 private:
  const std::vector<PackedBuffer>& packed_buffers() const { return executable_.layout.packed_buffers(); }
  std::int64_t size(ir::SizeId id) const { return binding_.sizes[id]; }
  std::int64_t result_length(std::size_t k) const { return size(program_[program_.outputs[k].node].size); }

  /// Of the flat vector of parameters or of the seed.
  std::int64_t flat_length(Role role) const {
    std::int64_t length = 0;
    for (const ir::Input& input : program_.inputs) {
      if (input.role == role) length = std::max(length, size(input.offset) + size(input.size));
    }
    return length;
  }

  Packed allocate(const PackedBuffer& packed_buffer) {
    if (packed_buffer.content == Content::Scratch) {
      std::vector<std::int64_t> starts{0};
      for (const ir::SizeId member : packed_buffer.members) starts.push_back(starts.back() + aligned(size(member)));
      return {sequence_.allocate(starts.back(), "an intermediate vector"), starts};
    }
    const auto single = [this](std::int64_t length, std::string_view what) {
      return Packed{context_.allocate(Type::Real, length, what), {0, length}};
    };
    if (packed_buffer.content == Content::Result)
      return single(result_length(packed_buffer.members.front()), "a result");
    return packed_buffer.content == Content::Seed ? single(flat_length(Role::Seed), "the direction or cotangent")
                                                  : single(flat_length(Role::Param), "the parameter vector");
  }

  void allocate() {
    for (std::size_t k = 0; k < packed_buffers().size(); ++k) {
      memory_.push_back(resident_.packed_buffers.contains(k) ? *resident_.packed_buffers.at(k)
                                                             : allocate(packed_buffers()[k]));
      arguments_[packed_buffers()[k].parameter.name] = memory_.back().memory;
    }
    std::vector<cl_long> table;
    for (const Location& location : executable_.layout.table()) table.push_back(resolve(location));
    arguments_["table"] = context_.allocate(Type::Long, std::ssize(table), "the table of sizes", table.data());
    arguments_["scalars"] = scalars_ = sequence_.allocate(executable_.layout.slot_count(), "the scalars");
  }

  std::int64_t resolve(const Location& location) const {
    return (location.packed_buffer == Location::kNone ? 0 : memory_[location.packed_buffer].starts[location.member]) +
           (location.offset == Location::kNone ? 0 : size(location.offset));
  }
  View view(const Location& location) const { return {memory_[location.packed_buffer].memory, resolve(location)}; }

  /// At least one, which leaves the totals of no rows.
  std::int64_t count_groups(const Kernel& kernel, std::int64_t rows) const {
    const Style& style = context_.style();
    const auto busy = static_cast<std::int64_t>(context_.device().compute_units) * kGroupsPerComputeUnit;
    return std::max<std::int64_t>(1, style.contiguous ? divide_up(rows, style.run() * kernel.work_group)
                                                      : std::min(divide_up(rows, kernel.work_group), busy));
  }

  void add_kernel(const Kernel& kernel, const ir::Stage& stage) {
    Arguments arguments;
    for (const Parameter& parameter : kernel.signature.parameters) {
      if (const auto known = arguments_.find(parameter.name); known != arguments_.end()) arguments.insert(*known);
    }
    if (stage.kind == ir::Stage::Kind::Loop) arguments["rows"] = size(stage.size);
    const std::int64_t groups = count_groups(kernel, size(stage.size));
    const std::vector<ir::NodeId> totals = totals_of(program_, stage);
    if (totals.empty()) {
      sequence_.launch(kernel, groups, std::move(arguments));
      return;
    }
    const View slots{scalars_, executable_.layout.slot(totals.front())};
    const View partials = sequence_.partials(slots, std::ssize(totals), groups);
    arguments.insert({{"totals", partials.memory}, {"totals_at", partials.at}});
    sequence_.launch(kernel, groups, std::move(arguments));
    const auto sums =
        std::ranges::count_if(totals, [this](ir::NodeId id) { return ir::join_op(program_[id].op) == ir::Op::Add; });
    sequence_.join(partials, slots, std::ssize(totals), groups, sums);
  }

  void add_epilogue(const Epilogue& epilogue, std::int64_t rows) {
    const ir::Node& node = program_[epilogue.node];
    const View from = view(epilogue.from);
    const View to = view(epilogue.to);
    if (node.op == ir::Op::ScatterAdd) {
      sequence_.sum_segments(from, to, *resident_.pieces.at(program_[node.args[1]].input()));
    } else if (node.op == ir::Op::VecMat) {
      sequence_.sum_columns(from, to, view(epilogue.matrix), rows, size(node.size), node.guarded());
    } else {
      sequence_.scan(from, to, rows, node.op == ir::Op::ReverseCumsum);
    }
  }

  void submit(const ir::Call& call) {
    const auto length = [this](std::size_t packed_buffer) {
      return static_cast<std::size_t>(memory_[packed_buffer].starts.back());
    };
    for (std::size_t k = 0; k < packed_buffers().size(); ++k) {
      if (packed_buffers()[k].content == Content::Parameters)
        queue_.write(memory_[k].memory, {call.parameters, length(k)});
      if (packed_buffers()[k].content == Content::Seed) queue_.write(memory_[k].memory, {call.seed, length(k)});
    }
    for (const Launch& launch : sequence_.launches()) queue_.run(launch);
    for (std::size_t k = 0; k < packed_buffers().size(); ++k) {
      if (packed_buffers()[k].content != Content::Result) continue;
      queue_.read(memory_[k].memory, {call.results[packed_buffers()[k].members.front()], length(k)});
    }
  }

  const Executable& executable_;
  const ir::Program& program_;
  const Context& context_;
  const ir::Binding& binding_;
  const Resident& resident_;
  std::vector<Packed> memory_;  ///< By packed buffer.
  Memory scalars_;
  Arguments arguments_;  ///< Those that are the same for every kernel.
  Sequence sequence_;
  Queue queue_;
};

}  // namespace

std::unique_ptr<ir::Runner> make_runner(const Executable& executable, const ir::Binding& binding,
                                        const Resident& resident) {
  return std::make_unique<DeviceRunner>(executable, binding, resident);
}

}  // namespace vecfuse::opencl
