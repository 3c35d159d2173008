#include "jit/writer.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <utility>

#include "ir/backend.hpp"
#include "jit/lanes.hpp"

namespace vecfuse::jit {
namespace {

/// A caller's arrays promise no more.
constexpr llvm::Align kDoubleAlignment = llvm::Align::Of<double>();

void apply_to_lanes(ir::ScalarFunction function, double* a_and_result, const double* b, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) a_and_result[i] = function(a_and_result[i], b[i]);
}

void clear_doubles(double* array, std::int64_t count) { std::fill_n(array, count, 0.0); }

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

llvm::Value* Writer::load(llvm::Value* address, int lanes, llvm::Value* mask) {
  if (mask != nullptr) return CreateMaskedLoad(doubles(lanes), address, kDoubleAlignment, mask, number(0, lanes));
  return CreateAlignedLoad(doubles(lanes), address, kDoubleAlignment);
}

void Writer::store(llvm::Value* value, llvm::Value* address, llvm::Value* mask) {
  if (mask != nullptr) {
    CreateMaskedStore(value, address, kDoubleAlignment, mask);
  } else {
    CreateAlignedStore(value, address, kDoubleAlignment);
  }
}

void Writer::prefetch(llvm::Value* address, int ahead, bool to_write) {
  constexpr int kNearestCache = 3;
  constexpr int kDataCache = 1;
  CreateIntrinsic(llvm::Intrinsic::prefetch, {getPtrTy()},
                  {CreateGEP(getDoubleTy(), address, integer(ahead)), getInt32(to_write), getInt32(kNearestCache),
                   getInt32(kDataCache)});
}

void Writer::clear(llvm::Value* array, llvm::Value* count) {
  call(address_of(clear_doubles), getVoidTy(), {array, count});
}

Values Writer::loop(llvm::Value* begin, llvm::Value* end, llvm::Value* step, Values state,
                    llvm::function_ref<Values(llvm::Value*, Values)> body) {
  if (llvm::isa<llvm::ConstantInt>(begin) && llvm::isa<llvm::ConstantInt>(end) && llvm::isa<llvm::ConstantInt>(step)) {
    const auto known = [](llvm::Value* value) { return llvm::cast<llvm::ConstantInt>(value)->getSExtValue(); };
    if (known(begin) >= known(end)) return state;
    if (known(begin) + known(step) >= known(end)) return body(begin, std::move(state));
  }
  llvm::BasicBlock* before = GetInsertBlock();
  auto* head = llvm::BasicBlock::Create(getContext(), "loop", before->getParent());
  auto* after = llvm::BasicBlock::Create(getContext(), "after");
  CreateCondBr(CreateICmpSLT(begin, end), head, after);

  const auto phi_from_before = [&](llvm::Value* initial) {
    llvm::PHINode* phi = CreatePHI(initial->getType(), 2);
    phi->addIncoming(initial, before);
    return phi;
  };
  SetInsertPoint(head);
  llvm::PHINode* counter = phi_from_before(begin);
  Values carried;
  for (llvm::Value* initial : state) carried.push_back(phi_from_before(initial));
  const Values next = body(counter, carried);

  llvm::BasicBlock* latch = GetInsertBlock();
  llvm::Value* advanced = CreateNSWAdd(counter, step);
  counter->addIncoming(advanced, latch);
  CreateCondBr(CreateICmpSLT(advanced, end), head, after);

  after->insertInto(before->getParent());
  SetInsertPoint(after);
  for (std::size_t k = 0; k < state.size(); ++k) {
    llvm::cast<llvm::PHINode>(carried[k])->addIncoming(next[k], latch);
    llvm::PHINode* last = phi_from_before(state[k]);
    last->addIncoming(next[k], latch);
    state[k] = last;
  }
  return state;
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
  return ir::evaluate(op, operand(0), operand(1), operand(2)).in(context);
}

llvm::Value* Writer::call_for_each_lane(ir::ScalarFunction function, llvm::Value* a, llvm::Value* b,
                                        llvm::Value* active) {
  const int lanes = lanes_of(a);
  if (lanes == 1) return call(address_of(function), getDoubleTy(), {a, b});
  if (lane_buffer_ == nullptr) {
    lane_buffer_ = llvm::IRBuilder<>(entry_, entry_->begin()).CreateAlloca(getDoubleTy(), integer(2 * ir::kPanelRows));
  }
  llvm::Value* second = at(lane_buffer_, integer(lanes));
  store(a, lane_buffer_);
  store(b, second);
  call(address_of(apply_to_lanes), getVoidTy(),
       {address_of(function), lane_buffer_, second, active != nullptr ? active : integer(lanes)});
  return load(lane_buffer_, lanes);
}

llvm::Value* Writer::call(llvm::Value* address, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value* argument : arguments) types.push_back(argument->getType());
  return CreateCall(llvm::FunctionType::get(result, types, false), address, arguments);
}

}  // namespace vecfuse::jit
