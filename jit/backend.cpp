#include "jit/backend.hpp"

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <utility>

#include "ir/passes/passes.hpp"
#include "ir/plan/frame.hpp"
#include "jit/codegen/emit.hpp"
#include "jit/runtime/call_stack.hpp"
#include "jit/runtime/engine.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::jit {
namespace {

/// LLVM's time grows faster than the function does, so past this a clear refusal is better than the wait.
constexpr std::size_t kMaxNodes = 50'000;

/// Later passes drop some nodes, but not five in six, so the wait for them is spared.
void check_size(const ir::Program& program, bool is_final) {
  if (program.nodes.size() <= (is_final ? kMaxNodes : 6 * kMaxNodes)) return;
  throw Error(Error::Kind::Program,
              fmt::format("the program is too large for 'jit': it comes to {} operations, and the limit is {}; "
                          "the strategy 'loops' can run it",
                          program.nodes.size(), kMaxNodes));
}

/// What the code reads off a data set.
struct DataTables {
  DataTables(const ir::Plan& plan, const ir::Binding& binding, const Host& host) : strips(plan, binding, host.lanes) {
    for (std::size_t k = 0; k < plan.stages.size(); ++k) {
      if (is_long(plan, plan.stages[k])) partitions.try_emplace(k, plan, plan.stages[k], binding);
    }
  }

  Strips strips;
  Partitions partitions;
};

class NativeRunner : public ir::Runner {
 public:
  NativeRunner(PlanFunction function, const ir::Plan& plan, const Host& host, const ir::Binding& binding, int threads,
               const StackNeed& stack)
      : function_(function),
        sizes_(binding.sizes.data()),
        frame_(plan, binding),
        work_(work_length(plan, host, binding.sizes)) {
    const auto& [strips, partitions] = *static_cast<const DataTables*>(binding.resident.get());
    strips_ = strips.tables();
    if (partitions.empty()) return;
    long_loops_ = std::make_unique<LongLoops>(plan, partitions,
                                              LongLoops::Shared{frame_.buffers(), sizes_, work_.data(), strips_},
                                              work_.bytes() / sizeof(double), threads, stack);
  }

  void run(const ir::Call& call) override {
    frame_.enter(call);
    function_(frame_.buffers(), sizes_, work_.data(), strips_, long_loops_.get());
  }

  std::size_t scratch_bytes() const override {
    return frame_.scratch_bytes() + work_.bytes() + (long_loops_ ? long_loops_->scratch_bytes() : 0);
  }

 private:
  PlanFunction function_;
  const std::int64_t* sizes_;
  ir::Frame frame_;
  ir::Block work_;
  const StripLength* const* strips_;
  std::unique_ptr<LongLoops> long_loops_;
};

/// Apart from NativeRunner, so that a call of small code pays nothing for it.
class RunnerWithStack : public ir::Runner {
 public:
  RunnerWithStack(std::unique_ptr<ir::Runner> runner, const StackNeed& need)
      : runner_(std::move(runner)), stack_(need) {}

  void run(const ir::Call& call) override {
    stack_.run([&] { runner_->run(call); });
  }
  std::size_t scratch_bytes() const override { return runner_->scratch_bytes() + stack_.bytes(); }

 private:
  std::unique_ptr<ir::Runner> runner_;
  CallStack stack_;
};

/// Whether a loop keeps so many totals and invariants that nearly all must be in memory anyway. The usual register
/// allocator takes quadratic time to find that out. So does the sharing of constants among as many elementary
/// functions.
bool has_high_pressure(const ir::Plan& plan) {
  constexpr std::size_t kCrowd = 1000;
  const auto is_elementary = [](const ir::Node& node) {
    return ir::category(node.op) == ir::Category::Elementary || node.op == ir::Op::LogProduct;
  };
  if (std::cmp_greater(std::ranges::count_if(plan.program.nodes, is_elementary), kCrowd)) return true;
  return std::ranges::any_of(plan.stages, [](const ir::Stage& stage) {
    return stage.invariants.size() + std::ranges::count(stage.steps, ir::Step::Action::Reduce, &ir::Step::action) >
           kCrowd;
  });
}

/// Hands the plan's module to `use`.
template <class Use>
auto with_module(const ir::Plan& plan, const Host& host, Use use) {
  check_size(plan.program, true);
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("vecfuse", context);
  emit_plan(module, plan, host);
  if (has_high_pressure(plan)) ask_for_quick_allocation(module);
  return use(module);
}

class NativeCode : public ir::Code {
 public:
  NativeCode(const ir::Plan& plan, const Host& host, int threads)
      : plan_(plan),
        host_(host),
        threads_(threads),
        function_(with_module(plan, host, compile_function)),
        stack_(function_.frame_bytes) {}

  std::shared_ptr<const void> make_resident(const ir::Binding& binding) const override {
    return std::make_shared<const DataTables>(plan_, binding, host_);
  }

  std::unique_ptr<ir::Runner> instantiate(const ir::Binding& binding) const override {
    auto runner = std::make_unique<NativeRunner>(reinterpret_cast<PlanFunction>(function_.address.get()), plan_, host_,
                                                 binding, threads_, stack_);
    if (stack_.bytes == 0) return runner;
    return std::make_unique<RunnerWithStack>(std::move(runner), stack_);
  }

 private:
  const ir::Plan& plan_;
  const Host& host_;
  int threads_;
  NativeFunction function_;
  StackNeed stack_;
};

class JitBackend : public ir::Backend {
 public:
  JitBackend(int max_vector_bits, int threads) : host_(detect_host(max_vector_bits)), threads_(threads) {
    require_threads(threads);
  }

  ir::Target target() const override {
    return {.reciprocals = true,
            .selects_instructions = true,
            .host = ir::HostTraits{host_.lanes, host_.cache_bytes},
            .legalise = ir::inline_calls,
            .check_size = check_size};
  }
  std::unique_ptr<ir::Code> compile(const ir::Plan& plan) const override {
    return std::make_unique<NativeCode>(plan, host_, threads_);
  }

 private:
  Host host_;
  int threads_;
};

}  // namespace

std::unique_ptr<ir::Backend> backend(int max_vector_bits, int threads) {
  return std::make_unique<JitBackend>(max_vector_bits, threads);
}

std::string assembly(const ir::Plan& plan, int max_vector_bits) {
  return with_module(plan, detect_host(max_vector_bits), to_assembly);
}

std::string llvm_text(const ir::Plan& plan, int max_vector_bits) {
  return with_module(plan, detect_host(max_vector_bits), [](const llvm::Module& module) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, nullptr);
    return text;
  });
}

}  // namespace vecfuse::jit
