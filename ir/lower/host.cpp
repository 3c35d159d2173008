#include "ir/lower/host.hpp"

#include "ir/vector/fold.hpp"
#include "ir/vector/host_function.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

Length flat_length(const Shape& shape) { return shape.empty() ? Length() : array::element_count(shape); }

}  // namespace

Tensor call_host(const std::shared_ptr<const RegisteredFunction>& function, std::span<const Tensor> operands,
                 const Shape& shape) {
  LoweringContext& context = *operands[0].context;
  Graph& graph = context.graph();
  HostCall host{function, {}};
  Values arguments;
  for (const Tensor& given : operands) {
    const Tensor operand = function->rules.shape || given.shape == shape ? given : broadcast_to(given, shape);
    host.shapes.push_back(operand.shape);
    arguments.push_back(broadcast(graph, to_flat(operand), size_id(graph, flat_length(operand.shape))));
  }
  host.shapes.push_back(shape);
  return from_flat(context, call(graph, {function->name, {flat_length(shape)}, std::move(host)}, arguments)[0], shape);
}

}  // namespace vecfuse::ir
