#include "jit/runtime/call_stack.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "jit/runtime/engine.hpp"

namespace vecfuse::jit {
namespace {

constexpr std::size_t kLargestSmallFrame = std::size_t{64} << 10;
/// For the functions that generated code calls, and the host's signal handlers.
constexpr std::size_t kHeadroom = std::size_t{256} << 10;

using Trampoline = void (*)(std::byte* top, void (*function)(void*), void* argument);

/// Unlike swapcontext, this makes no system call and leaves the floating-point state alone.
std::shared_ptr<void> compile_trampoline() {
  llvm::LLVMContext context;
  llvm::Module module("vecfuse", context);
  llvm::IRBuilder<> builder(context);
  llvm::Type* pointer = builder.getPtrTy();
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {pointer, pointer, pointer}, false),
                             llvm::Function::ExternalLinkage, "trampoline", module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("frame-pointer", "all");
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "entry", function));
  llvm::Value* callers = builder.CreateStackSave();
  builder.CreateStackRestore(function->getArg(0));
  builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), {pointer}, false), function->getArg(1),
                     {function->getArg(2)});
  builder.CreateStackRestore(callers);
  builder.CreateRetVoid();
  return compile_function(module).address;
}

}  // namespace

StackNeed::StackNeed(std::size_t frame_bytes) {
  if (frame_bytes <= kLargestSmallFrame) return;
  bytes = llvm::alignTo(frame_bytes + kHeadroom, ir::Block::kAlignment);
  trampoline = compile_trampoline();
}

void CallStack::call(void (*function)(void*), void* argument) {
  reinterpret_cast<Trampoline>(need_.trampoline.get())(memory_.data<std::byte>() + need_.bytes, function, argument);
}

}  // namespace vecfuse::jit
