#include "jit/codegen/shared_functions.hpp"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/StructuralHash.h>

namespace vecfuse::jit {

llvm::Value* Parameters::get(Parameter kind, std::int64_t argument) {
  llvm::LoadInst*& load = known_[{static_cast<int>(kind), argument}];
  if (load != nullptr) return load;
  const llvm::IRBuilderBase::InsertPointGuard guard(writer_);
  llvm::BasicBlock& entry = writer_.GetInsertBlock()->getParent()->getEntryBlock();
  if (writer_.GetInsertBlock() != &entry) writer_.SetInsertPoint(&entry.back());
  load = writer_.CreateAlignedLoad(writer_.getInt64Ty(), table_, llvm::Align::Of<std::int64_t>());
  loads_.push_back(load);
  arguments_.push_back(argument);
  return load;
}

llvm::Value* context_field(Writer& writer, llvm::Type* type, std::size_t offset) {
  llvm::Value* context = writer.GetInsertBlock()->getParent()->getArg(0);
  return writer.CreateLoad(type, writer.CreateConstInBoundsGEP1_64(writer.getInt8Ty(), context, offset));
}

bool SharedFunctions::Order::operator()(const Key& a, const Key& b) const {
  if (a.first != b.first) return a.first < b.first;
  return llvm::FunctionComparator(a.second, b.second, globals).compare() < 0;
}

OutlinedCall SharedFunctions::add(llvm::function_ref<void(PlanScope&, llvm::Function&)> body) {
  llvm::Function* function = declare_function(module_, 2, 2);
  Writer writer(llvm::BasicBlock::Create(module_.getContext(), "entry", function), host_);
  Parameters parameters(writer, function->getArg(1));
  const auto field = [&writer](std::size_t offset) { return context_field(writer, writer.getPtrTy(), offset); };
  PlanScope scope{.plan = plan_,
                  .host = host_,
                  .writer = writer,
                  .buffers = field(offsetof(CallContext, buffers)),
                  .sizes = field(offsetof(CallContext, sizes)),
                  .work = field(offsetof(CallContext, work)),
                  .strips = field(offsetof(CallContext, strips)),
                  .parameters = &parameters};
  body(scope, *function);
  writer.CreateRetVoid();

  const std::size_t first = arguments_.size();
  const std::size_t count = parameters.arguments_.size();
  arguments_.insert(arguments_.end(), parameters.arguments_.begin(), parameters.arguments_.end());
  const auto [entry, is_new] =
      numbers_.try_emplace({llvm::StructuralHash(*function, /*DetailedHash=*/true), function}, functions_.size());
  if (is_new) {
    functions_.push_back({std::move(parameters.loads_), first, std::vector<bool>(count)});
  } else {
    function->eraseFromParent();
    Shared& equal = functions_[entry->second];
    for (std::size_t k = 0; k < count; ++k) {
      if (arguments_[first + k] != arguments_[equal.first_arguments + k]) equal.varies[k] = true;
    }
  }
  return {entry->second, first};
}

void SharedFunctions::settle_parameters(const Shared& function) const {
  std::uint64_t position = 0;
  for (std::size_t k = 0; k < function.loads.size(); ++k) {
    llvm::LoadInst* load = function.loads[k];
    llvm::IRBuilder<> builder(load);
    if (function.varies[k]) {
      load->setOperand(llvm::LoadInst::getPointerOperandIndex(),
                       builder.CreateConstInBoundsGEP1_64(load->getType(), load->getPointerOperand(), position++));
    } else {
      llvm::replaceAndRecursivelySimplify(load, builder.getInt64(arguments_[function.first_arguments + k]));
    }
  }
}

std::vector<std::int64_t> SharedFunctions::finish(std::span<OutlinedCall* const> calls) {
  for (const Shared& function : functions_) settle_parameters(function);
  std::vector<std::int64_t> left;
  for (OutlinedCall* call : calls) {
    const std::size_t first = std::exchange(call->arguments, left.size());
    const std::vector<bool>& varies = functions_[call->function].varies;
    for (std::size_t k = 0; k < varies.size(); ++k) {
      if (varies[k]) left.push_back(arguments_[first + k]);
    }
  }
  return left;
}

}  // namespace vecfuse::jit
