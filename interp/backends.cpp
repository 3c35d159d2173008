#include "interp/backends.hpp"

#include <algorithm>
#include <variant>

#include "interp/kernels.hpp"
#include "interp/machine.hpp"
#include "interp/row_interpreter.hpp"
#include "ir/runtime/externals.hpp"

namespace vecfuse::interp {
namespace {

/// A stage of one op, as a call of its kernel.
class KernelCall {
 public:
  KernelCall(const Machine& machine, const ir::Stage& stage, const KernelTable& kernels) {
    const ir::NodeId id =
        std::ranges::find_if(stage.steps, [](ir::Step step) { return step.action != ir::Step::Action::Load; })->node;
    const ir::Node& node = machine.node(id);
    const auto address = [&](ir::NodeId of) {
      return machine.node(of).is_scalar() ? machine.register_of(of) : machine.place(of);
    };
    kernel_ = kernels[static_cast<std::size_t>(node.op)];
    args_ = {
        .op = node.op, .guarded = node.guarded(), .rows = machine.size(stage.size), .extent = machine.extent(node)};
    out_ = address(id);
    in_.fill(out_);
    for (std::size_t k = 0; k < node.operands().size(); ++k) {
      in_[k] = address(node.args[k]);
      args_.streams[k] = !machine.node(node.args[k]).is_scalar();
    }
  }

  void run() {
    args_.out = out_.get();
    args_.in = {in_[0].get(), in_[1].get(), in_[2].get()};
    kernel_(args_);
  }

 private:
  Kernel kernel_;
  KernelArguments args_{};
  Address out_;
  std::array<Address, 3> in_;
};

struct RoutineCall {
  ir::Externals* externals;
  std::size_t stage;

  void run() const { ir::Externals::run(externals, stage); }
};

/// What sets the three interpreters apart.
struct InterpreterConfig {
  const KernelTable& kernels;
  ir::Target target;
};

class Interpreter : public ir::Runner {
 public:
  Interpreter(const ir::Plan& plan, const ir::Binding& binding, const InterpreterConfig& config,
              const ir::ExternalCode& code)
      : machine_(plan, binding), externals_(code, binding, machine_.buffers()) {
    stages_.reserve(plan.stages.size());
    for (const ir::Stage& stage : plan.stages) {
      const auto is_preset = [&](ir::Step step) { return Machine::is_preset(plan.program[step.node]); };
      if (std::ranges::all_of(stage.steps, is_preset)) continue;
      if (stage.kind == ir::Stage::Kind::External) {
        stages_.emplace_back(RoutineCall{&externals_, static_cast<std::size_t>(&stage - plan.stages.data())});
      } else if (stage.kind == ir::Stage::Kind::Scalar || (stage.kind == ir::Stage::Kind::Loop && config.target.fuse)) {
        stages_.emplace_back(RowInterpreter(machine_, stage));
      } else {
        stages_.emplace_back(KernelCall(machine_, stage, config.kernels));
      }
    }
  }

  void run(const ir::Call& call) override {
    machine_.enter(call);
    for (auto& stage : stages_) std::visit([](auto& work) { work.run(); }, stage);
    externals_.finish();
  }

  std::size_t scratch_bytes() const override { return machine_.scratch_bytes() + externals_.scratch_bytes(); }

 private:
  Machine machine_;
  ir::Externals externals_;
  std::vector<std::variant<KernelCall, RowInterpreter, RoutineCall>> stages_;
};

class InterpretedCode : public ir::Code {
 public:
  InterpretedCode(const ir::Plan& plan, const InterpreterConfig& config, const ir::Backend& backend)
      : plan_(plan), config_(config), externals_(plan, backend) {}

  std::unique_ptr<ir::Runner> instantiate(const ir::Binding& binding) const override {
    return std::make_unique<Interpreter>(plan_, binding, config_, externals_);
  }

 private:
  const ir::Plan& plan_;
  const InterpreterConfig& config_;
  ir::ExternalCode externals_;
};

class InterpreterBackend : public ir::Backend {
 public:
  InterpreterBackend(const KernelTable& kernels, ir::Target target) : config_{kernels, std::move(target)} {}

  ir::Target target() const override { return config_.target; }
  std::unique_ptr<ir::Code> compile(const ir::Plan& plan) const override {
    return std::make_unique<InterpretedCode>(plan, config_, *this);
  }

 private:
  InterpreterConfig config_;
};

const KernelTable& widest_kernels(int max_vector_bits) {
  const auto allows = [max_vector_bits](int bits) { return max_vector_bits == 0 || max_vector_bits >= bits; };
#ifdef __x86_64__
  // Unlike xsimd's own detection, this also asks whether the operating system saves the wide registers.
  const bool has_avx512 = __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (allows(512) && has_avx512) return simd_kernels<512>();
  if (allows(256) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return simd_kernels<256>();
#endif
  return allows(128) ? simd_kernels<128>() : scalar_kernels();
}

}  // namespace

std::unique_ptr<ir::Backend> arena_backend() {
  return std::make_unique<InterpreterBackend>(arena_kernels(), ir::Target{.fuse = false});
}

std::unique_ptr<ir::Backend> loops_backend(int max_vector_bits) {
  return std::make_unique<InterpreterBackend>(
      widest_kernels(max_vector_bits),
      ir::Target{.fuse = false, .reciprocals = true, .max_vector_bits = max_vector_bits});
}

std::unique_ptr<ir::Backend> fused_backend() {
  return std::make_unique<InterpreterBackend>(scalar_kernels(), ir::Target{.fuse = true});
}

}  // namespace vecfuse::interp
