#pragma once

#include <llvm/IR/IRBuilder.h>

#include <array>
#include <cstdint>
#include <vector>

#include "ir/math/evaluate.hpp"
#include "jit/tiling/host.hpp"

namespace vecfuse::jit {

using Values = std::vector<llvm::Value*>;

/// An IRBuilder that knows counted loops, arrays of doubles and calls into this process.
class Writer : public llvm::IRBuilder<> {
 public:
  Writer(llvm::BasicBlock* entry, const Host& host) : llvm::IRBuilder<>(entry), host_(host), entry_(entry) {}

  /// `double` for one lane.
  llvm::Type* doubles(int lanes);
  llvm::Value* number(double x, int lanes = 1) { return llvm::ConstantFP::get(doubles(lanes), x); }
  llvm::Value* integer(std::int64_t x) { return getInt64(static_cast<std::uint64_t>(x)); }
  llvm::Value* splat(llvm::Value* scalar, int lanes) { return lanes == 1 ? scalar : CreateVectorSplat(lanes, scalar); }
  static int lanes_of(llvm::Value* value);
  /// The `count` lanes from `first` on.
  llvm::Value* lanes_from(llvm::Value* vector, int first, int count);

  /// Copies of the vector side by side.
  llvm::Value* repeated(llvm::Value* vector, int lanes);
  /// Joins the halves of a vector until it has that many lanes.
  llvm::Value* narrow(llvm::Value* vector, int lanes,
                      llvm::function_ref<llvm::Value*(llvm::Value*, llvm::Value*)> join);
  llvm::Value* narrow(llvm::Value* vector, int lanes, ir::Op join = ir::Op::Add);

  /// Lasts as long as the function.
  llvm::Value* on_stack(llvm::Type* type, std::size_t count, std::size_t alignment = sizeof(double));
  llvm::Value* at(llvm::Value* array, llvm::Value* index) { return CreateInBoundsGEP(getDoubleTy(), array, index); }
  /// With a mask, lanes outside it touch no memory, and load as 0.
  llvm::Value* load(llvm::Value* address, int lanes = 1, llvm::Value* mask = nullptr);
  /// A load that is not merged with an earlier one.
  llvm::Value* load_again(llvm::Value* address, int lanes);
  void store(llvm::Value* value, llvm::Value* address, llvm::Value* mask = nullptr);
  void add_to(llvm::Value* address, llvm::Value* value);
  /// Past the caches. The address must be that of a cache line.
  void stream(llvm::Value* value, llvm::Value* address);
  void finish_streaming();
  void copy_rows(llvm::Value* to, llvm::Value* from, llvm::Value* begin, llvm::Value* end);
  /// Asks for the cache line `ahead` doubles on, which need not exist.
  void prefetch(llvm::Value* address, int ahead, bool to_write);
  void clear(llvm::Value* array, llvm::Value* count);

  llvm::Value* minimum(llvm::Value* a, llvm::Value* b) { return CreateSelect(CreateICmpSLT(a, b), a, b); }

  /// `for (i = begin; i < end; i += step) state = body(i, state)`, giving the last state. `i` may point to doubles.
  /// Constant bounds that allow no iteration, or just one, make no loop.
  Values loop(llvm::Value* begin, llvm::Value* end, llvm::Value* step, Values state,
              llvm::function_ref<Values(llvm::Value*, Values)> body);
  /// The same for a loop that never makes a second iteration.
  Values once(llvm::Value* begin, llvm::Value* end, Values state,
              llvm::function_ref<Values(llvm::Value*, Values)> body);
  /// `do state = body(state) while (state[0] < end)`
  Values do_while(llvm::Value* end, Values state, llvm::function_ref<Values(Values)> body);
  /// `rare()` if the mask has a lane set, which is taken to be rare, and else `otherwise`.
  llvm::Value* if_any(llvm::Value* mask, llvm::Value* otherwise, llvm::function_ref<llvm::Value*()> rare);
  /// `body(otherwise)` if the condition holds, and else `otherwise`.
  Values only_if(llvm::Value* condition, Values otherwise, llvm::function_ref<Values(Values)> body,
                 llvm::MDNode* weights = nullptr);
  void repeat(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body);

  /// Call between steps. LLVM selects instructions block by block, in time that grows faster than the block.
  void end_block_if_long();

  /// A primitive op on operands with the same number of lanes. `active` is how many lanes matter, if not all.
  llvm::Value* evaluate(ir::Op op, const std::array<llvm::Value*, 3>& operands, llvm::Value* active = nullptr);
  /// The mask of the lanes where a condition, which is a number, holds.
  llvm::Value* is_true(llvm::Value* condition);
  llvm::Value* call_for_each_lane(ir::ScalarFunction function, const std::array<llvm::Value*, 3>& operands,
                                  llvm::Value* active);

  template <class Function>
  llvm::Value* address_of(Function* function) {
    return CreateIntToPtr(getInt64(reinterpret_cast<std::uintptr_t>(function)), getPtrTy());
  }
  llvm::Value* call(llvm::Value* address, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

 private:
  const Host& host_;
  llvm::BasicBlock* entry_;
  llvm::Value* lane_buffer_ = nullptr;
  llvm::BasicBlock* counted_block_ = nullptr;
  int steps_in_block_ = 0;
};

}  // namespace vecfuse::jit
