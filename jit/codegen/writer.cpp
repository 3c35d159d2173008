#include "jit/codegen/writer.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <utility>

#include "ir/plan/backend.hpp"
#include "jit/codegen/avx512.hpp"
#include "jit/codegen/lanes.hpp"
#include "jit/runtime/helpers.hpp"

namespace vecfuse::jit {
namespace {

/// A caller's arrays promise no more.
constexpr llvm::Align kDoubleAlignment = llvm::Align::Of<double>();

}  // namespace

llvm::Type* Writer::doubles(int lanes) {
  return lanes == 1 ? getDoubleTy() : llvm::FixedVectorType::get(getDoubleTy(), lanes);
}

int Writer::lanes_of(llvm::Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

llvm::Value* Writer::lanes_from(llvm::Value* vector, int first, int count) {
  if (lanes_of(vector) == count) return vector;
  return count == 1 ? CreateExtractElement(vector, first)
                    : CreateShuffleVector(vector, llvm::createSequentialMask(first, count, 0));
}

llvm::Value* Writer::repeated(llvm::Value* vector, int lanes) {
  const int given = lanes_of(vector);
  if (given == lanes) return vector;
  if (given == 1) return splat(vector, lanes);
  llvm::SmallVector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane) picks[lane] = lane % given;
  return CreateShuffleVector(vector, picks);
}

llvm::Value* Writer::narrow(llvm::Value* vector, int lanes,
                            llvm::function_ref<llvm::Value*(llvm::Value*, llvm::Value*)> join) {
  for (int half = lanes_of(vector) / 2; half >= lanes; half /= 2) {
    llvm::Value* low = lanes_from(vector, 0, half);
    vector = join(low, lanes_from(vector, half, half));
  }
  return vector;
}

llvm::Value* Writer::narrow(llvm::Value* vector, int lanes, ir::Op join) {
  return narrow(vector, lanes, [&](llvm::Value* a, llvm::Value* b) { return evaluate(join, {a, b}); });
}

llvm::Value* Writer::on_stack(llvm::Type* type, std::size_t count, std::size_t alignment) {
  llvm::AllocaInst* memory = llvm::IRBuilder<>(entry_, entry_->begin()).CreateAlloca(type, getInt64(count));
  memory->setAlignment(llvm::Align(alignment));
  return memory;
}

llvm::Value* Writer::load(llvm::Value* address, int lanes, llvm::Value* mask) {
  if (mask != nullptr) return CreateMaskedLoad(doubles(lanes), address, kDoubleAlignment, mask, number(0, lanes));
  return CreateAlignedLoad(doubles(lanes), address, kDoubleAlignment);
}

llvm::Value* Writer::load_again(llvm::Value* address, int lanes) {
  return CreateAlignedLoad(doubles(lanes), address, kDoubleAlignment, /*isVolatile=*/true);
}

void Writer::store(llvm::Value* value, llvm::Value* address, llvm::Value* mask) {
  if (mask != nullptr) {
    CreateMaskedStore(value, address, kDoubleAlignment, mask);
  } else {
    CreateAlignedStore(value, address, kDoubleAlignment);
  }
}

void Writer::add_to(llvm::Value* address, llvm::Value* value) {
  store(CreateFAdd(load(address, lanes_of(value)), value), address);
}

void Writer::stream(llvm::Value* value, llvm::Value* address) {
  llvm::MDNode* one = llvm::MDNode::get(getContext(), llvm::ConstantAsMetadata::get(getInt32(1)));
  CreateAlignedStore(value, address, llvm::Align(ir::Block::kAlignment))
      ->setMetadata(llvm::LLVMContext::MD_nontemporal, one);
}

void Writer::copy_rows(llvm::Value* to, llvm::Value* from, llvm::Value* begin, llvm::Value* end) {
  call(address_of(runtime::copy_rows), getVoidTy(), {to, from, begin, end});
}

void Writer::finish_streaming() { call(address_of(runtime::finish_streaming), getVoidTy(), {}); }

void Writer::prefetch(llvm::Value* address, int ahead, bool to_write) {
  constexpr int kNearestCache = 3;
  constexpr int kDataCache = 1;
  CreateIntrinsic(llvm::Intrinsic::prefetch, {getPtrTy()},
                  {CreateGEP(getDoubleTy(), address, integer(ahead)), getInt32(to_write), getInt32(kNearestCache),
                   getInt32(kDataCache)});
}

void Writer::clear(llvm::Value* array, llvm::Value* count) {
  call(address_of(runtime::clear), getVoidTy(), {array, count});
}

Values Writer::loop(llvm::Value* begin, llvm::Value* end, llvm::Value* step, Values state,
                    llvm::function_ref<Values(llvm::Value*, Values)> body) {
  if (llvm::isa<llvm::ConstantInt>(begin) && llvm::isa<llvm::ConstantInt>(end) && llvm::isa<llvm::ConstantInt>(step)) {
    const auto known = [](llvm::Value* value) { return llvm::cast<llvm::ConstantInt>(value)->getSExtValue(); };
    if (known(begin) >= known(end)) return state;
    if (known(begin) + known(step) >= known(end)) return body(begin, std::move(state));
  }
  return only_if(CreateICmpSLT(begin, end), std::move(state), [&](Values counted) {
    counted.insert(counted.begin(), begin);
    counted = do_while(end, std::move(counted), [&](const Values& now) {
      Values next = body(now.front(), {now.begin() + 1, now.end()});
      const bool is_pointer = begin->getType()->isPointerTy();
      next.insert(next.begin(),
                  is_pointer ? CreateGEP(getDoubleTy(), now.front(), step) : CreateNSWAdd(now.front(), step));
      return next;
    });
    return Values(counted.begin() + 1, counted.end());
  });
}

Values Writer::once(llvm::Value* begin, llvm::Value* end, Values state,
                    llvm::function_ref<Values(llvm::Value*, Values)> body) {
  llvm::Value* runs = CreateICmpSLT(begin, end);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(runs)) return known->isOne() ? body(begin, state) : state;
  return only_if(runs, std::move(state), [&](Values now) { return body(begin, std::move(now)); });
}

Values Writer::do_while(llvm::Value* end, Values state, llvm::function_ref<Values(Values)> body) {
  llvm::BasicBlock* before = GetInsertBlock();
  auto* head = llvm::BasicBlock::Create(getContext(), "loop", before->getParent());
  CreateBr(head);
  SetInsertPoint(head);
  for (llvm::Value*& carried : state) {
    llvm::PHINode* phi = CreatePHI(carried->getType(), 2);
    phi->addIncoming(carried, before);
    carried = phi;
  }
  Values next = body(state);
  for (std::size_t k = 0; k < state.size(); ++k)
    llvm::cast<llvm::PHINode>(state[k])->addIncoming(next[k], GetInsertBlock());
  auto* after = llvm::BasicBlock::Create(getContext(), "after", before->getParent());
  CreateCondBr(CreateICmpSLT(next.front(), end), head, after);
  SetInsertPoint(after);
  return next;
}

Values Writer::only_if(llvm::Value* condition, Values otherwise, llvm::function_ref<Values(Values)> body,
                       llvm::MDNode* weights) {
  llvm::BasicBlock* before = GetInsertBlock();
  auto* then = llvm::BasicBlock::Create(getContext(), "then", before->getParent());
  auto* branch = CreateCondBr(condition, then, then, weights);
  SetInsertPoint(then);
  const Values changed = body(otherwise);
  // The empty block after a loop serves as the join, since every block takes time to compile.
  llvm::BasicBlock* last = GetInsertBlock();
  if (last != then && last->empty() && last->getSinglePredecessor() != nullptr) {
    last = last->getSinglePredecessor();
  } else {
    auto* after = llvm::BasicBlock::Create(getContext(), "after", before->getParent());
    CreateBr(after);
    SetInsertPoint(after);
  }
  branch->setSuccessor(1, GetInsertBlock());
  for (std::size_t k = 0; k < otherwise.size(); ++k) {
    llvm::PHINode* phi = CreatePHI(otherwise[k]->getType(), 2);
    phi->addIncoming(otherwise[k], before);
    phi->addIncoming(changed[k], last);
    otherwise[k] = phi;
  }
  return otherwise;
}

llvm::Value* Writer::if_any(llvm::Value* mask, llvm::Value* otherwise, llvm::function_ref<llvm::Value*()> rare) {
  llvm::Value* any = CreateIsNotNull(CreateBitCast(mask, getIntNTy(lanes_of(mask))));
  llvm::MDNode* unlikely = llvm::MDBuilder(getContext()).createUnlikelyBranchWeights();
  return only_if(any, {otherwise}, [rare](const Values&) { return Values{rare()}; }, unlikely).front();
}

void Writer::repeat(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body) {
  loop(integer(0), count, integer(1), {}, [&](llvm::Value* i, Values none) {
    body(i);
    return none;
  });
}

void Writer::end_block_if_long() {
  constexpr int kStepsPerBlock = 100;
  if (std::exchange(counted_block_, GetInsertBlock()) != GetInsertBlock()) steps_in_block_ = 0;
  if (++steps_in_block_ < kStepsPerBlock) return;
  auto* next = llvm::BasicBlock::Create(getContext(), "more", entry_->getParent());
  CreateBr(next);
  SetInsertPoint(next);
}

llvm::Value* Writer::evaluate(ir::Op op, const std::array<llvm::Value*, 3>& operands, llvm::Value* active) {
  const Lanes::Context context{*this, operands[0]->getType(), active};
  const auto operand = [&](std::size_t k) { return k < ir::info(op).arity ? Lanes(context, operands[k]) : Lanes(0); };
  if (host_.has_avx512 && lanes_of(operands[0]) >= host_.lanes) {
    if (const auto result = by_avx512(op, context, operand(0))) return result->in(context);
  }
  return ir::evaluate(op, operand(0), operand(1), operand(2)).in(context);
}

llvm::Value* Writer::is_true(llvm::Value* condition) {
  const Lanes::Context context{*this, condition->getType(), nullptr};
  return (Lanes(context, condition) != Lanes(0)).bits;
}

llvm::Value* Writer::call_for_each_lane(ir::ScalarFunction function, const std::array<llvm::Value*, 3>& operands,
                                        llvm::Value* active) {
  const int lanes = lanes_of(operands[0]);
  if (lanes == 1) return call(address_of(function), getDoubleTy(), operands);
  if (lane_buffer_ == nullptr) lane_buffer_ = on_stack(getDoubleTy(), 3 * ir::kPanelRows);
  std::int64_t start = 0;
  for (llvm::Value* operand : operands) {
    store(operand, at(lane_buffer_, integer(start)));
    start += lanes;
  }
  call(address_of(runtime::apply_to_lanes), getVoidTy(),
       {address_of(function), lane_buffer_, integer(lanes), active != nullptr ? active : integer(lanes)});
  return load(lane_buffer_, lanes);
}

llvm::Value* Writer::call(llvm::Value* address, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value* argument : arguments) types.push_back(argument->getType());
  return CreateCall(llvm::FunctionType::get(result, types, false), address, arguments);
}

}  // namespace vecfuse::jit
