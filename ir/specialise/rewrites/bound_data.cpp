#include "ir/specialise/rewrites/bound_data.hpp"

#include <fmt/format.h>

#include "ir/passes/pipeline.hpp"
#include "ir/vector/dependences.hpp"
#include "os/memory.hpp"

namespace vecfuse::ir {

void require_memory_to_rewrite(std::size_t bytes) {
  os::require_memory(static_cast<double>(bytes), [] { return "rewriting the data"; });
}

std::string with_commas(std::size_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::shared_ptr<Block> BoundData::allocate(std::size_t count) {
  require_memory_to_rewrite(count * sizeof(double));
  return std::make_shared<Block>(count);
}

std::size_t BoundData::length(SizeId size) const {
  return static_cast<std::size_t>(evaluate(graph_.program().sizes[size], bound_.sizes));
}

std::span<const double> BoundData::numbers(Value value) {
  const Node node = graph_.node(value);
  const std::size_t count = length(node.size);
  if (node.op == Op::Input) return {block(value).data(), count};
  if (node.op == Op::Slice) return numbers(graph_.value(node.args[0])).subspan(length(node.offset()), count);
  auto& known = computed_[graph_.id(value)];
  if (!known) known = compute(graph_.id(value));
  return {known->data(), count};
}

/// By a program with a signature of its own, since a copy of the whole one for each value would take quadratic time.
std::shared_ptr<const Block> BoundData::compute(NodeId id) const {
  const Program& whole = graph_.program();
  const auto result = allocate(length(whole[id].size));
  if (whole[id].op == Op::Constant) {
    *result->data() = whole[id].constant();
    return result;
  }
  Program part{{.routines = whole.routines}, extract_nodes(whole, id), {}};
  part.outputs.push_back({"data", part.node_count() - 1});
  Binding binding{.size_values = bound_.sizes};
  const auto fixed = [&](SizeId size) {
    return size == kScalar ? size : part.sizes.intern(static_cast<std::int64_t>(length(size)));
  };
  std::size_t longest = 0;
  for (Node& node : part.nodes) {
    longest = std::max(longest, length(node.size));
    node.size = fixed(node.size);
    if (node.op == Op::Count || node.op == Op::Slice) node.payload = fixed(node.offset());
    if (node.op != Op::Input) continue;
    const Input& input = whole.inputs[node.input()];
    binding.inputs.push_back(bound_.inputs[node.input()]);
    node.payload = part.declare({input.name, input.role, node.size, fixed(input.extent)});
  }
  const Plan plan = plan_setup(part);
  require_memory_to_rewrite(plan.buffers.size() * longest * sizeof(double));
  for (SizeId size = 0; size < plan.program.sizes.count(); ++size)
    binding.sizes.push_back(plan.program.sizes[size].constant());
  const auto code = interpreter_.compile(plan);
  binding.resident = code->make_resident(binding);
  code->instantiate(binding)->run({.results = std::array{result->data()}});
  return result;
}

SizeId BoundData::add_size(const std::string& kind, std::size_t length) {
  // No name of a user's has a space.
  const std::string name = fmt::format("{} {}", kind, bound_.sizes.size());
  bound_.sizes.emplace(name, length);
  return graph_.size_id(Size(name));
}

Value BoundData::add_input(Input input, std::shared_ptr<const Block> block, Value origin) {
  Program& program = graph_.program();
  Node source = graph_.node(origin);
  while (info(source.op).arity > 0) source = program[source.args[0]];
  if (source.op == Op::Input && program.derived_facts.contains(source.input()))
    program.derived_facts[program.inputs.size()] = program.derived_facts.at(source.input());
  bound_.inputs.push_back(std::move(block));
  return graph_.declare(std::move(input));
}

void BoundData::note(const std::string& text) {
  const std::string line = graph_.line == 0 ? text : fmt::format("line {}: {}", graph_.line, text);
  if (bound_.notes.empty() || bound_.notes.back() != line) bound_.notes.push_back(line);
}

}  // namespace vecfuse::ir
