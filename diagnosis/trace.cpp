#include "diagnosis/trace.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "ir/lower/program_access.hpp"
#include "ir/passes/passes.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::api {
namespace {

constexpr std::size_t kBatchElements = std::size_t{1} << 24;

std::vector<ir::NodeId> nodes_of(const Call& call) {
  std::vector<ir::NodeId> nodes{call.result};
  for (const Use argument : call.arguments) nodes.push_back(argument.node);
  return nodes;
}

/// One output: the values, and then their derivatives. Differentiating it goes along the same direction again.
ir::Program with_derivatives(const ir::Program& program) {
  const ir::Program both = ir::jvp(program);
  ir::Rewriter rewriter(both);
  rewriter.copy_all();
  const std::array parts{rewriter[both.outputs[0].node], rewriter[both.outputs[1].node]};
  rewriter.graph().output("trace", ir::join(rewriter.graph(), parts));
  return rewriter.graph().finish();
}

}  // namespace

Direction Direction::of_parameter(const Evaluation& evaluation, std::size_t flat_position) {
  Direction unit{std::vector<double>(evaluation.x.size())};
  unit.flat[flat_position] = 1;
  return unit;
}

Trace::Trace(const DependenceGraph& graph, Options options, std::optional<Direction> along)
    : graph_(graph), options_(std::move(options)), along_(std::move(along)) {
  std::unordered_set<ir::NodeId> taken;
  std::size_t elements = 0;
  for (std::size_t k = 0; k < graph.calls().size(); ++k) {
    for (const ir::NodeId node : nodes_of(graph.calls()[k]))
      if (is_computed(node) && taken.insert(node).second) elements += graph.length(graph.program()[node].size);
    if (elements < kBatchElements && k + 1 < graph.calls().size()) continue;
    batch_ends_.push_back(k + 1);
    taken.clear();
    elements = 0;
  }
}

/// Indices and matrices are not values, so they are read from the data.
bool Trace::is_computed(ir::NodeId node) const {
  return graph_.array_of(node) == nullptr || graph_.program().input_of(node).role == ir::Input::Role::Data;
}

void Trace::visit(std::size_t call) {
  const auto batch = static_cast<std::size_t>(std::ranges::upper_bound(batch_ends_, call) - batch_ends_.begin());
  if (batch != batch_) compute(batch);
  batch_ = batch;
}

/// As an ordinary program, whose one output is all the values joined.
void Trace::compute(std::size_t batch) {
  ir::Rewriter rewriter(graph_.program());
  rewriter.copy_all();
  std::vector<Value> parts;
  std::size_t total = 0;
  offsets_.clear();
  for (std::size_t k = batch == 0 ? 0 : batch_ends_[batch - 1]; k < batch_ends_[batch]; ++k) {
    for (const ir::NodeId node : nodes_of(graph_.calls()[k])) {
      if (!is_computed(node) || !offsets_.try_emplace(node, total).second) continue;
      parts.push_back(rewriter[node]);
      total += graph_.length(graph_.program()[node].size);
    }
  }
  rewriter.graph().output("trace", ir::join(rewriter.graph(), parts));
  ir::Program program = rewriter.graph().finish();
  const bool twice = along_ && along_->twice;
  if (twice) program = with_derivatives(program);

  const Evaluation& evaluation = graph_.evaluation();
  Workspace workspace(Compiled(ir::ProgramAccess::wrap(std::move(program)), options_).bind(evaluation.data));
  workspace.prepare(along_ ? Mode::Jvp : Mode::Value);  // Refuses results that do not fit in memory.
  values_.resize(twice ? 2 * total : total);
  if (!along_) return workspace.value(0, evaluation.x, values_);
  derivatives_.resize(values_.size());
  workspace.jvp(0, evaluation.x, along_->flat, values_, derivatives_);
  derivatives_.erase(derivatives_.begin(), derivatives_.end() - static_cast<std::ptrdiff_t>(total));
}

double Trace::value(Element element) const {
  if (!is_computed(element.node)) return graph_.array_of(element.node)->values[element.position];
  return values_[offsets_.at(element.node) + element.position];
}

double Trace::derivative(Element element) const {
  return along_ && is_computed(element.node) ? derivatives_[offsets_.at(element.node) + element.position] : 0;
}

}  // namespace vecfuse::api
