#include "jit/runtime/engine.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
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

#include "os/fork_guard.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::jit {
namespace {

[[noreturn]] void fail(const std::string& cause) {
  throw Error(Error::Kind::Unavailable, "the JIT cannot run here: " + cause + "; the strategy 'loops' can");
}

template <class T>
T take(llvm::Expected<T> result) {
  if (!result) fail(llvm::toString(result.takeError()));
  return std::move(*result);
}

/// LLVM's code generator without the optional passes that cost much time and do nothing for our straight-line loop
/// bodies. Filtering here leaves LLVM's global options, which other libraries in the process share, alone.
class LeanPasses : public llvm::legacy::PassManager {
 public:
  explicit LeanPasses(Hoisting hoisting) : hoisting_(hoisting) {}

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
    const std::string_view name = info != nullptr ? info->getPassArgument() : "";
    const bool hoists = name == "early-machinelicm" || name == "machine-cse";
    if (std::ranges::find(kSkipped, name) != kSkipped.end() || (hoists && hoisting_ == Hoisting::Off)) {
      delete pass;
    } else {
      PassManager::add(pass);
    }
  }

 private:
  Hoisting hoisting_;
};

class Engine {
 public:
  /// Never destroyed, so that a model in a global can still compile at exit.
  static Engine& instance() {
    static auto* const engine = new Engine;
    return *engine;
  }

  NativeFunctions compile(llvm::Module& module, Hoisting hoisting) {
    std::vector<std::string_view> names;
    for (const llvm::Function& function : module) {
      if (!function.isDeclaration() && function.hasExternalLinkage()) names.push_back(function.getName());
    }
    const std::scoped_lock lock(mutex_);
    return link_object(generate(module, hoisting, llvm::CodeGenFileType::ObjectFile), names, pool_);
  }

  std::string assembly(llvm::Module& module, Hoisting hoisting) {
    const std::scoped_lock lock(mutex_);
    return generate(module, hoisting, llvm::CodeGenFileType::AssemblyFile);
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

  std::string generate(llvm::Module& module, Hoisting hoisting, llvm::CodeGenFileType type) {
    module.setDataLayout(machine_->createDataLayout());
    // No frame may step over a thread's guard page.
    for (llvm::Function& function : module) function.addFnAttr("probe-stack", "inline-asm");
    llvm::SmallString<0> output;
    llvm::raw_svector_ostream stream(output);
    LeanPasses passes(hoisting);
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

NativeFunctions compile_module(llvm::Module& module, Hoisting hoisting) {
  const os::ForkGuard guard;
  return Engine::instance().compile(module, hoisting);
}

std::string to_assembly(llvm::Module& module, Hoisting hoisting) {
  const os::ForkGuard guard;
  return Engine::instance().assembly(module, hoisting);
}

}  // namespace vecfuse::jit
