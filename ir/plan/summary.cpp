#include "ir/plan/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Each name once, in the order of first sight, and not too many.
class Names {
 public:
  void add(const std::string& name) {
    if (seen_.insert(name).second && shown_.size() < kMostShown) shown_.push_back(name);
  }
  bool empty() const { return seen_.empty(); }
  std::string text() const {
    const std::size_t more = seen_.size() - shown_.size();
    return fmt::format("{}{}", fmt::join(shown_, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
  }

 private:
  static constexpr std::size_t kMostShown = 16;
  std::set<std::string> seen_;
  std::vector<std::string> shown_;
};

/// Some operations, and the source lines that they come from.
class Work {
 public:
  void add(const Node& node) {
    if (node.op == Op::LogProduct) {  // Shown as what it computes.
      add({.op = Op::Log1pUnit, .line = node.line});
      return add({.op = Op::Sum, .line = node.line});
    }
    if (category(node.op) == Category::Leaf || category(node.op) == Category::View || node.op == Op::Copy) return;
    ++count_;
    if (node.line > 0) lines_.insert(node.line);
    if (category(node.op) != Category::Arithmetic && category(node.op) != Category::Compound)
      ++notable_[info(node.op).name];
  }

  std::string text() const {
    std::string text = counted(count_, "operation");
    Names ops;
    for (const auto& [name, count] : notable_) ops.add(fmt::format("{} {}", count, name));
    if (!ops.empty()) text += fmt::format(" ({})", ops.text());
    Names lines;
    for (const std::uint32_t line : lines_) lines.add(std::to_string(line));
    return lines.empty() ? text : fmt::format("{} from line{} {}", text, lines_.size() == 1 ? "" : "s", lines.text());
  }

 private:
  std::size_t count_ = 0;
  std::set<std::uint32_t> lines_;
  std::map<std::string_view, std::size_t> notable_;
};

class StageSummariser {
 public:
  explicit StageSummariser(const Plan& plan) : plan_(plan), program_(plan.program) {
    for (const Input& input : program_.inputs)
      if (input.role == Input::Role::Param) parameter_at_[{input.offset, input.size}] = input.name;
  }

  std::string summarise(const Stage& stage) const {
    Work work;
    Names reads;
    Names writes;
    std::size_t totals = 0;
    for (const Step step : stage.steps) {
      const Node& node = program_[step.node];
      if (step.action == Step::Action::Load) {
        reads.add(memory_of(step.node));
      } else if (step.action == Step::Action::Store) {
        writes.add(memory_of(step.node));
      } else {
        work.add(node);
        const bool reads_whole = node.op == Op::Gather || node.op == Op::MatVec || stage.kind == Stage::Kind::PrefixSum;
        if (reads_whole) reads.add(memory_of(node.args[0]));
        for (const NodeId operand : node.operands())
          if (program_[operand].op == Op::Input && !program_[operand].is_scalar()) reads.add(memory_of(operand));
        if (step.action == Step::Action::Reduce && node.is_scalar()) {
          ++totals;
        } else if (step.action == Step::Action::Reduce || stage.kind == Stage::Kind::PrefixSum) {
          writes.add(memory_of(step.node));
        }
      }
    }
    if (!stage.invariants.empty()) reads.add(counted(stage.invariants.size(), "scalar"));
    if (totals > 0) writes.add(counted(totals, "total"));

    std::string text = stage.kind == Stage::Kind::Scalar
                           ? "scalars"
                           : fmt::format("{} over {}", stage.kind == Stage::Kind::Loop ? "loop" : "running sum",
                                         program_.sizes[stage.size].to_string());
    if (stage.kind == Stage::Kind::External) text = routine_of(program_, external_in(plan_, stage)).name;
    text += fmt::format(": {}\n", work.text());
    if (!reads.empty()) text += fmt::format("       reads   {}\n", reads.text());
    if (!writes.empty()) text += fmt::format("       writes  {}\n", writes.text());
    return stage.body ? text + indented(summarise_stages(*stage.body)) : text;
  }

 private:
  std::string memory_of(NodeId id) const {
    while (program_[id].op == Op::Slice) id = program_[id].args[0];
    if (program_[id].op == Op::Input) return program_.input_of(id).name;
    const Place place = plan_.places[id];
    const Buffer& buffer = plan_.buffers[place.buffer];
    if (buffer.space != Buffer::Space::Result)
      return fmt::format("scratch {}[{}]", buffer.index, program_.sizes[buffer.size].to_string());
    const std::string& result = program_.outputs[buffer.index].name;
    const auto parameter = parameter_at_.find({place.offset, program_[id].size});
    const bool is_gradient = buffer.index > 0 && result == "gradient" && parameter != parameter_at_.end();
    return is_gradient ? "gradient of " + parameter->second : result;
  }

  const Plan& plan_;
  const Program& program_;
  std::map<std::pair<SizeId, SizeId>, std::string> parameter_at_;  ///< By offset and size.
};

}  // namespace

std::string summarise_setup(const Program& setup, const Program& user) {
  std::set<std::string> used;
  for (const Node& node : user.nodes)
    if (node.op == Op::Input) used.insert(user.inputs[node.input()].name);

  std::string text;
  std::vector<bool> is_counted(setup.nodes.size());  // Shared work counts towards the first that needs it.
  for (const auto& [name, result] : setup.outputs) {
    if (!used.contains(name)) continue;
    Work work;
    Names inputs;
    for (std::vector<NodeId> pending{result}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (setup[id].op == Op::Input) inputs.add(setup.input_of(id).name);
      if (is_counted[id]) continue;
      is_counted[id] = true;
      work.add(setup[id]);
      pending.insert(pending.end(), setup[id].operands().begin(), setup[id].operands().end());
    }
    const std::string size =
        setup[result].is_scalar() ? "" : fmt::format("[{}]", setup.sizes[setup[result].size].to_string());
    text += fmt::format("  {}{}: {}{}{}\n", name, size, work.text(), inputs.empty() ? "" : "; reads ", inputs.text());
  }
  return text;
}

std::string summarise_stages(const Plan& plan) {
  const StageSummariser summariser(plan);
  std::string text;
  for (std::size_t k = 0; k < plan.stages.size(); ++k)
    text += fmt::format("{:3}  {}", k + 1, summariser.summarise(plan.stages[k]));
  if (plan.fallback) text += "     If the assumptions fail, the call is done again as the program is written.\n";
  return text;
}

}  // namespace vecfuse::ir
