#include "jit/backend.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <optional>

#include "ir/passes/passes.hpp"
#include "ir/plan/frame.hpp"
#include "jit/codegen/outline.hpp"
#include "jit/codegen/scan.hpp"
#include "jit/runtime/engine.hpp"

namespace vecfuse::jit {
namespace {

/// With few registers a polynomial's constants cannot stay in them, and the allocator would spend a tenth of the
/// compile on putting them back into the loop.
Hoisting hoisting_for(const ir::Plan& plan, const Host& host) {
  const auto is_polynomial = [](const ir::Node& node) {
    return !node.is_scalar() && ir::category(node.op) == ir::Category::Elementary;
  };
  return has_few_registers(host) && std::ranges::any_of(plan.program.nodes, is_polynomial) ? Hoisting::Off
                                                                                           : Hoisting::On;
}

/// A plan in LLVM's IR: one PlanFunction, or the functions of a call list.
struct PlanModule {
  PlanModule(const ir::Plan& plan, const Host& host, const ir::Scan* scan = nullptr)
      : shapes(shape_loops(plan, host)), hoisting(hoisting_for(plan, host)) {
    context.setDiscardValueNames(true);
    if (scan != nullptr) {
      emit_scan(module, plan, *scan, shapes, host);
    } else if (needs_outlining(plan, shapes)) {
      calls = emit_outlined(module, plan, shapes, host);
    } else {
      emit_plan(module, plan, shapes, host);
    }
    llvm::AttrBuilder attributes(context);
    attributes.addAttribute(llvm::Attribute::NoUnwind)
        .addAttribute("target-cpu", host.cpu)
        .addAttribute("target-features", host.features)
        .addAttribute("prefer-vector-width", std::to_string(64 * host.lanes));
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) function.addFnAttrs(attributes);
    }
  }

  llvm::LLVMContext context;
  llvm::Module module{"vecfuse", context};
  LoopShapes shapes;
  Hoisting hoisting;
  std::optional<CallList> calls;
};

/// What the code reads off a data set.
struct DataTables {
  DataTables(const ir::Plan& plan, const LoopShapes& shapes, const ir::Binding& binding, const Host& host)
      : strips(plan, binding, host.lanes) {
    for (std::size_t k = 0; k < plan.stages.size(); ++k) {
      if (runs_in_blocks(plan, plan.stages[k], shapes[k])) partitions.try_emplace(k, plan, plan.stages[k], binding);
    }
  }

  Strips strips;
  Partitions partitions;
};

/// What one thread needs to run a plan's code of either kind.
class NativeRunner : public ir::Runner {
 public:
  NativeRunner(const ir::Plan& plan, const ir::Binding& binding, const ir::ExternalCode& code, std::size_t work_length,
               int threads)
      : sizes_(binding.sizes.data()),
        frame_(plan, binding),
        work_(work_length),
        externals_(code, binding, frame_.buffers()) {
    const auto& [strips, partitions] = *static_cast<const DataTables*>(binding.resident.get());
    strips_ = strips.tables();
    if (partitions.empty()) return;
    long_loops_ = std::make_unique<LongLoops>(
        plan, partitions, LongLoops::Shared{frame_.buffers(), sizes_, work_.data(), strips_}, work_length, threads);
  }

  std::size_t scratch_bytes() const override {
    return frame_.scratch_bytes() + work_.bytes() + externals_.scratch_bytes() +
           (long_loops_ ? long_loops_->scratch_bytes() : 0);
  }

 protected:
  const std::int64_t* sizes_;
  ir::Frame frame_;
  ir::Block work_;
  ir::Externals externals_;
  const StripLength* const* strips_;
  std::unique_ptr<LongLoops> long_loops_;
};

class FunctionRunner : public NativeRunner {
 public:
  FunctionRunner(PlanFunction function, const ir::Plan& plan, const ir::Binding& binding, const ir::ExternalCode& code,
                 std::size_t work_length, int threads)
      : NativeRunner(plan, binding, code, work_length, threads), function_(function) {}

  void run(const ir::Call& call) override {
    frame_.enter(call);
    function_(frame_.buffers(), sizes_, work_.data(), strips_, long_loops_.get(), &externals_);
    externals_.finish();
  }

 private:
  PlanFunction function_;
};

class CallListRunner : public NativeRunner {
 public:
  CallListRunner(const CallList& calls, const ir::Plan& plan, const ir::Binding& binding, const ir::ExternalCode& code,
                 std::size_t work_length, int threads)
      : NativeRunner(plan, binding, code, work_length, threads), calls_(calls), cells_(calls.cells) {}

  void run(const ir::Call& call) override {
    frame_.enter(call);
    calls_.run({frame_.buffers(), sizes_, work_.data(), strips_, cells_.data()}, long_loops_.get(), &externals_);
    externals_.finish();
  }

  std::size_t scratch_bytes() const override { return NativeRunner::scratch_bytes() + cells_.bytes(); }

 private:
  const CallList& calls_;
  ir::Block cells_;
};

class NativeCode : public ir::Code {
 public:
  NativeCode(const ir::Plan& plan, const Host& host, int threads, const ir::Backend& backend,
             const ir::Scan* scan = nullptr)
      : plan_(plan), host_(host), threads_(threads), externals_(plan, backend) {
    PlanModule written(plan, host, scan);
    functions_ = compile_module(written.module, written.hoisting);
    shapes_ = std::move(written.shapes);
    calls_ = std::move(written.calls);
    if (!calls_) return;
    for (void* address : functions_.addresses) calls_->functions.push_back(reinterpret_cast<OutlinedFunction>(address));
  }

  std::shared_ptr<const void> make_resident(const ir::Binding& binding) const override {
    return std::make_shared<const DataTables>(plan_, shapes_, binding, host_);
  }

  std::unique_ptr<ir::Runner> instantiate(const ir::Binding& binding) const override {
    const std::size_t work = work_length(plan_, shapes_, host_, binding.sizes);
    if (calls_) return std::make_unique<CallListRunner>(*calls_, plan_, binding, externals_, work, threads_);
    const auto function = reinterpret_cast<PlanFunction>(functions_.addresses.front());
    return std::make_unique<FunctionRunner>(function, plan_, binding, externals_, work, threads_);
  }

 private:
  const ir::Plan& plan_;
  const Host& host_;
  int threads_;
  ir::ExternalCode externals_;
  LoopShapes shapes_;
  NativeFunctions functions_;
  std::optional<CallList> calls_;
};

class JitBackend : public ir::Backend {
 public:
  JitBackend(int max_vector_bits, int threads) : host_(detect_host(max_vector_bits)), threads_(threads) {
    require_threads(threads);
  }

  ir::Target target() const override {
    return {
        .reciprocals = true,
        .selects_instructions = true,
        .max_vector_bits = 64 * host_.lanes,
        .host = ir::HostTraits{host_.lanes, host_.cache_bytes},
        .legalise = [fuses = host_.has_fma](const ir::Program& program) { return ir::inline_calls(program, fuses); }};
  }
  std::unique_ptr<ir::Code> compile(const ir::Plan& plan) const override {
    return std::make_unique<NativeCode>(plan, host_, plan.program.is_body ? 1 : threads_, *this);
  }
  // A step that is too large for one function takes so long that a call for each costs nothing.
  std::unique_ptr<ir::Code> compile_scan(const ir::Plan& body, const ir::Scan& scan) const override {
    if (needs_outlining(body, shape_loops(body, host_))) return nullptr;
    return std::make_unique<NativeCode>(body, host_, 1, *this, &scan);
  }

 private:
  Host host_;
  int threads_;
};

/// The plan's own module, and then those of its bodies.
std::string print_modules(const ir::Plan& plan, const Host& host, const ir::Scan* scan,
                          llvm::function_ref<std::string(PlanModule&)> print) {
  PlanModule written(plan, host, scan != nullptr && !needs_outlining(plan, shape_loops(plan, host)) ? scan : nullptr);
  std::string text = print(written);
  for (const ir::Stage& stage : plan.stages) {
    if (stage.body)
      text +=
          print_modules(*stage.body, host,
                        std::get_if<ir::Scan>(&ir::routine_of(plan.program, ir::external_in(plan, stage)).work), print);
  }
  return text;
}

}  // namespace

std::unique_ptr<ir::Backend> backend(int max_vector_bits, int threads) {
  return std::make_unique<JitBackend>(max_vector_bits, threads);
}

std::string assembly(const ir::Plan& plan, int max_vector_bits) {
  return print_modules(plan, detect_host(max_vector_bits), nullptr,
                       [](PlanModule& written) { return to_assembly(written.module, written.hoisting); });
}

std::string llvm_text(const ir::Plan& plan, int max_vector_bits) {
  return print_modules(plan, detect_host(max_vector_bits), nullptr, [](PlanModule& written) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    written.module.print(stream, nullptr);
    return text;
  });
}

}  // namespace vecfuse::jit
