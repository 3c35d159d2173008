#include "jit/runtime/engine.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>

#include "jit/runtime/link.hpp"
#include "os/fork_guard.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::jit {
namespace {

constexpr const char* kQuickFlag = "vecfuse.quick";

[[noreturn]] void fail(const std::string& cause) {
  throw Error(Error::Kind::Unavailable, "the JIT cannot run here: " + cause + "; the strategy 'loops' can");
}

template <class T>
T take(llvm::Expected<T> result) {
  if (!result) fail(llvm::toString(result.takeError()));
  return std::move(*result);
}

/// LLVM tells the size of a frame only in a warning that it is past a limit.
struct FrameSizes : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&info);
    if (frame == nullptr) return false;
    std::size_t& largest = frame->getFunction().hasInternalLinkage() ? inner : outer;
    largest = std::max<std::size_t>(largest, frame->getStackSize());
    return true;
  }

  std::size_t outer = 0;
  std::size_t inner = 0;
};

/// LLVM's code generator without the optional passes that cost much time and do nothing for our straight-line loop
/// bodies. Filtering here leaves LLVM's global options, which other libraries in the process share, alone.
class LeanPasses : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    static constexpr auto kSkipped = std::to_array<std::string_view>({
        // Loops have one counter already, and long bodies must stay cut into blocks.
        "loop-reduce",
        "canon-freeze",
        "codegenprepare",
        "consthoist",
        "mergeicmps",
        "expand-memcmp",
        "interleaved-access",
        // The plan's order keeps few values live, and the CPU reorders the rest. These take quadratic time.
        "machine-scheduler",
        "post-RA-sched",
        "stack-slot-coloring",
        // There is next to no control flow and no redundancy.
        "early-tailduplication",
        "branch-folder",
        "tailduplication",
        "early-ifcvt",
        "machine-combiner",
        "machine-sink",
        "postra-machine-sink",
        "machinelicm",
        "shrink-wrap",
        "machine-latecleanup",
        "x86-cmov-conversion",
        "x86-domain-reassignment",
        // What these look for is never there: library calls, memory copies, odd integers, tiles and hardening.
        "expand-large-div-rem",
        "expand-large-fp-convert",
        "partially-inline-libcalls",
        "replace-with-veclib",
        "tlshoist",
        "x86-partial-reduction",
        "lower-amx-intrinsics",
        "lower-amx-type",
        "tilepreconfig",
        "lowertilecopy",
        "stack-coloring",
        "x86-optimize-LEAs",
        "x86-cf-opt",
        "x86-avoid-SFB",
        "x86-fixup-bw-insts",
        "stack-frame-layout",
        "livedebugvalues",
        "x86-lvi-load",
    });
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (info != nullptr && std::ranges::find(kSkipped, std::string_view(info->getPassArgument())) != kSkipped.end()) {
      delete pass;
    } else {
      PassManager::add(pass);
    }
  }
};

class Engine {
 public:
  /// Never destroyed, so that a model in a global can still compile at exit.
  static Engine& instance() {
    static auto* const engine = new Engine;
    return *engine;
  }

  NativeFunction compile(llvm::Module& module) {
    auto handler = std::make_unique<FrameSizes>();
    const FrameSizes& frames = *handler;
    module.getContext().setDiagnosticHandler(std::move(handler));
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) function.addFnAttr("warn-stack-size", "0");
    }
    const auto first = std::ranges::find_if(module, [](const llvm::Function& f) { return !f.isDeclaration(); });
    const std::scoped_lock lock(mutex_);
    const std::string object = generate(module, llvm::CodeGenFileType::ObjectFile);
    return {link_object(object, first->getName(), pool_), frames.outer + frames.inner};
  }

  std::string assembly(llvm::Module& module) {
    const std::scoped_lock lock(mutex_);
    return generate(module, llvm::CodeGenFileType::AssemblyFile);
  }

 private:
  Engine() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto description = take(llvm::orc::JITTargetMachineBuilder::detectHost());
    description.setCodeModel(llvm::CodeModel::Small).setRelocationModel(llvm::Reloc::PIC_);
    // Only llvm.fmuladd may be fused.
    description.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Standard;
    machine_ = take(description.createTargetMachine());
  }

  std::string generate(llvm::Module& module, llvm::CodeGenFileType type) {
    module.setDataLayout(machine_->createDataLayout());
    // No frame may step over a thread's guard page.
    for (llvm::Function& function : module) function.addFnAttr("probe-stack", "inline-asm");
    const bool is_quick = module.getModuleFlag(kQuickFlag) != nullptr;
    machine_->setOptLevel(is_quick ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default);
    machine_->setFastISel(false);  // A quick compile turns it on, and would leave it so.
    llvm::SmallString<0> output;
    llvm::raw_svector_ostream stream(output);
    LeanPasses passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) {
      fail("LLVM has no code generator for this machine");
    }
    passes.run(module);
    return std::string(output);
  }

  std::mutex mutex_;  ///< A target machine compiles one module at a time.
  std::unique_ptr<llvm::TargetMachine> machine_;
  CodePool pool_;
};

}  // namespace

NativeFunction compile_function(llvm::Module& module) {
  const os::ForkGuard guard;
  return Engine::instance().compile(module);
}

void ask_for_quick_allocation(llvm::Module& module) { module.addModuleFlag(llvm::Module::Warning, kQuickFlag, 1); }

std::string to_assembly(llvm::Module& module) {
  const os::ForkGuard guard;
  return Engine::instance().assembly(module);
}

}  // namespace vecfuse::jit
