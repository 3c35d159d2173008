#include "interp/kernels.hpp"
#include "interp/loops.hpp"
#include "ir/math/scalar.hpp"

namespace vecfuse::interp {
namespace {

using ElementFunction = double (*)(double, double, double);

constexpr std::array<ElementFunction, ir::kOps.size()> kElementFunctions{
#define VECFUSE_FUNCTION(op, ...) [](double a, double b, double c) { return ir::evaluate_scalar(ir::Op::op, a, b, c); },
    VECFUSE_OPS(VECFUSE_FUNCTION)
#undef VECFUSE_FUNCTION
};

template <std::size_t arity>
void call_for_each_element(const KernelArguments& args) {
  const ElementFunction function = kElementFunctions[static_cast<std::size_t>(args.op)];
  const KernelArguments local = args;  // The calls cannot change a copy, so it stays in registers.
  for (std::int64_t row = 0; row < local.rows; ++row) {
    const auto operand = [&](std::size_t k) { return k < arity ? local.in[k][row * local.streams[k]] : 0; };
    local.out[row] = function(operand(0), operand(1), operand(2));
  }
}

constexpr KernelTable kScalarKernels = Loops<ir::Scalar>::table();

constexpr KernelTable kArenaKernels = [] {
  constexpr std::array kByArity{call_for_each_element<1>, call_for_each_element<2>, call_for_each_element<3>};
  KernelTable table = kScalarKernels;
  for (std::size_t op = 0; op < table.size(); ++op) {
    if (ir::is_primitive(static_cast<ir::Op>(op))) table[op] = kByArity[ir::kOps[op].arity - 1];
  }
  return table;
}();

}  // namespace

const KernelTable& scalar_kernels() { return kScalarKernels; }
const KernelTable& arena_kernels() { return kArenaKernels; }

}  // namespace vecfuse::interp
