#include "jit/engine.hpp"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>

#include "ir/fork_guard.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::jit {
namespace {

constexpr const char* kQuickFlag = "vecfuse.quick";

void check(llvm::Error error) {
  if (error) throw Error(Error::Kind::Unavailable, "the JIT cannot run here: " + llvm::toString(std::move(error)));
}

template <class T>
T take(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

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
  /// Never destroyed, so that a model in a global can still release its code at exit.
  static Engine& instance() {
    static auto* const engine = new Engine;
    return *engine;
  }

  NativeFunction compile(llvm::Module& module) {
    const ir::ForkSafeLock lock(mutex_);
    const std::string name = "vecfuse_plan_" + std::to_string(compiled_++);
    std::ranges::find_if(module, [](const llvm::Function& f) { return !f.isDeclaration(); })->setName(name);
    const std::string object = generate(module, llvm::CodeGenFileType::ObjectFile);

    const llvm::orc::ResourceTrackerSP memory = linker_->getMainJITDylib().createResourceTracker();
    check(linker_->addObjectFile(memory, llvm::MemoryBuffer::getMemBufferCopy(object)));
    return {take(linker_->lookup(name)).toPtr<void*>(), [this, memory](void*) {
              const ir::ForkSafeLock release_lock(mutex_);
              llvm::consumeError(memory->remove());
              linker_->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
            }};
  }

  std::string assembly(llvm::Module& module) {
    const ir::ForkSafeLock lock(mutex_);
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
    // Generated code calls by address and has no constructors, so it needs neither symbols nor a runtime.
    linker_ = take(llvm::orc::LLJITBuilder()
                       .setJITTargetMachineBuilder(std::move(description))
                       .setDataLayout(machine_->createDataLayout())
                       .setLinkProcessSymbolsByDefault(false)
                       .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                       .create());
  }

  std::string generate(llvm::Module& module, llvm::CodeGenFileType type) {
    module.setDataLayout(linker_->getDataLayout());
    const bool is_quick = module.getModuleFlag(kQuickFlag) != nullptr;
    machine_->setOptLevel(is_quick ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default);
    machine_->setFastISel(false);  // A quick compile turns it on, and would leave it so.
    llvm::SmallString<0> output;
    llvm::raw_svector_ostream stream(output);
    LeanPasses passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) {
      throw Error(Error::Kind::Unavailable, "the JIT cannot run here: LLVM has no code generator for this machine");
    }
    passes.run(module);
    return std::string(output);
  }

  std::mutex mutex_;  ///< A target machine compiles one module at a time.
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::orc::LLJIT> linker_;
  std::uint64_t compiled_ = 0;
};

}  // namespace

NativeFunction compile_function(llvm::Module& module) { return Engine::instance().compile(module); }

void ask_for_quick_allocation(llvm::Module& module) { module.addModuleFlag(llvm::Module::Warning, kQuickFlag, 1); }

std::string to_assembly(llvm::Module& module) { return Engine::instance().assembly(module); }

}  // namespace vecfuse::jit
