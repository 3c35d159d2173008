#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Transforms/Utils/FunctionComparator.h>

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "jit/codegen/emit.hpp"
#include "jit/runtime/call_list.hpp"

namespace vecfuse::jit {

/// The integers that a function under construction takes from its caller, where other code would have constants.
class Parameters {
 public:
  Parameters(Writer& writer, llvm::Value* table) : writer_(writer), table_(table) {}

  /// Stands for the argument. It is read in the function's first block, and so outside its loops.
  llvm::Value* get(Parameter kind, std::int64_t argument);

 private:
  friend class SharedFunctions;

  Writer& writer_;
  llvm::Value* table_;
  llvm::DenseMap<std::pair<int, std::int64_t>, llvm::LoadInst*> known_;
  std::vector<llvm::LoadInst*> loads_;  ///< In the order of the code. Their addresses wait for SharedFunctions::finish.
  std::vector<std::int64_t> arguments_;
};

/// A module's OutlinedFunctions, of which equal ones are kept once. Writing and comparing a function takes about a
/// hundredth of the time of compiling it, and the instructions themselves are a key that can omit nothing.
class SharedFunctions {
 public:
  SharedFunctions(llvm::Module& module, const ir::Plan& plan, const Host& host)
      : module_(module), plan_(plan), host_(host), numbers_(Order{&globals_}) {}

  /// Has `body` write a function, and gives the call of it or of its equal. Until `finish`, the call's arguments
  /// are those of every parameter.
  OutlinedCall add(llvm::function_ref<void(PlanScope&, llvm::Function&)> body);

  /// Makes a constant of each parameter that is the same in all calls. Gives the arguments that are left, and points
  /// the calls at them. The functions lie in the module in the order of their numbers.
  std::vector<std::int64_t> finish(std::span<OutlinedCall* const> calls);

 private:
  struct Shared {
    std::vector<llvm::LoadInst*> loads;
    std::size_t first_arguments;
    std::vector<bool> varies;
  };

  using Key = std::pair<std::uint64_t, llvm::Function*>;  ///< With its hash.
  struct Order {
    llvm::GlobalNumberState* globals;
    bool operator()(const Key& a, const Key& b) const;
  };

  void settle_parameters(const Shared& function) const;

  llvm::Module& module_;
  const ir::Plan& plan_;
  const Host& host_;
  llvm::GlobalNumberState globals_;
  std::map<Key, std::size_t, Order> numbers_;
  std::vector<Shared> functions_;
  std::vector<std::int64_t> arguments_;
};

/// A field of the CallContext of the function being written, by its offset.
llvm::Value* context_field(Writer& writer, llvm::Type* type, std::size_t offset);

}  // namespace vecfuse::jit
