#include "diagnosis/trace.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::api {
namespace {

constexpr std::size_t kBatchElements = std::size_t{1} << 24;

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
  options_.changing.clear();  // They are also for programs with other inputs.
  std::unordered_set<ir::NodeId> taken;
  std::size_t elements = 0;
  for (NodeId id = 0; id < graph.source().node_count(); ++id) {
    for (const ir::NodeId node : values_at(id))
      if (taken.insert(node).second) elements += graph.length(graph.lowered().program[node].size);
    if (elements < kBatchElements && id + 1 < graph.source().node_count()) continue;
    batch_ends_.push_back(id + 1);
    taken.clear();
    elements = 0;
  }
}

/// Indices and arrays of the data are read from the data.
bool Trace::is_value(NodeId node) const {
  return graph_.array_of(node) == nullptr || (!graph_[node].is_index() && graph_[node].shape.size() < 2);
}

std::vector<ir::NodeId> Trace::values_at(NodeId id) const {
  if (!graph_[id].is_operation() || !graph_.nesting().has_history(graph_[id].body)) return {};
  std::vector<ir::NodeId> values{graph_.lowered().values[id]};
  for (const NodeId operand : graph_.source_nodes(graph_[id])) {
    const NodeId origin = graph_.element(operand, 0).node;
    if (is_value(origin)) values.push_back(graph_.lowered().values[origin]);
  }
  return values;
}

void Trace::visit(NodeId operation) {
  const auto batch = static_cast<std::size_t>(std::ranges::upper_bound(batch_ends_, operation) - batch_ends_.begin());
  if (batch != batch_) compute(batch);
  batch_ = batch;
}

/// As an ordinary program, whose one output is all the values joined.
void Trace::compute(std::size_t batch) {
  ir::Rewriter rewriter(graph_.lowered().program);
  rewriter.copy_all();
  std::vector<ir::Value> parts;
  std::size_t total = 0;
  offsets_.clear();
  for (NodeId id = batch == 0 ? 0 : batch_ends_[batch - 1]; id < batch_ends_[batch]; ++id) {
    for (const ir::NodeId node : values_at(id)) {
      if (!offsets_.try_emplace(node, total).second) continue;
      parts.push_back(rewriter[node]);
      total += graph_.length(graph_.lowered().program[node].size);
    }
  }
  rewriter.graph().output("trace", ir::join(rewriter.graph(), parts));
  ir::Program program = rewriter.graph().finish();
  const bool twice = along_ && along_->twice;
  if (twice) program = with_derivatives(program);

  const Evaluation& evaluation = graph_.evaluation();
  Workspace workspace(
      Compiled(ir::ProgramAccess::derive(evaluation.program, std::move(program)), options_).bind(evaluation.data));
  workspace.prepare(along_ ? Mode::Jvp : Mode::Value);  // Refuses results that do not fit in memory.
  values_.resize(twice ? 2 * total : total);
  if (!along_) return workspace.value(0, evaluation.x, values_);
  derivatives_.resize(values_.size());
  workspace.jvp(0, evaluation.x, along_->flat, values_, derivatives_);
  derivatives_.erase(derivatives_.begin(), derivatives_.end() - static_cast<std::ptrdiff_t>(total));
}

std::size_t Trace::offset_of(Element element) const {
  return offsets_.at(graph_.lowered().values[element.node]) + element.position;
}

double Trace::value(Element element) const {
  if (!is_value(element.node)) return graph_.array_of(element.node)->values[element.position];
  return values_[offset_of(element)];
}

double Trace::derivative(Element element) const {
  return along_ && is_value(element.node) ? derivatives_[offset_of(element)] : 0;
}

}  // namespace vecfuse::api
