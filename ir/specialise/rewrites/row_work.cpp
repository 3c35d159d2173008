#include "ir/specialise/rewrites/row_work.hpp"

#include <algorithm>

#include "ir/plan/schedule.hpp"
#include "ir/vector/dependences.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

bool is_source(const Node& node) { return !node.varies && !is_row_work(node); }

/// Whether a row of the node depends on that row of operand `k`.
bool is_row_operand(const Program& program, const Node& node, std::size_t k) {
  return is_row_work(node) && !program[node.args[k]].is_scalar() && !needs_whole(program, node, k);
}

}  // namespace

RowWork::RowWork(BoundData& data) : data_(data), graph_(data.graph()) {}

bool RowWork::is_row_local(Value value) {
  const NodeId id = graph_.id(value);
  const Program& program = graph_.program();
  while (is_row_local_.size() <= id) {
    const Node& node = program[static_cast<NodeId>(is_row_local_.size())];
    bool is_local = is_source(node) || is_row_work(node);
    for (std::size_t k = 0; k < info(node.op).arity; ++k)
      is_local = is_local && (!is_row_operand(program, node, k) || is_row_local_[node.args[k]]);
    is_row_local_.push_back(is_local);
  }
  // Many sums of one long computation would take quadratic time, so the later ones stay as they are.
  constexpr std::size_t kVisitsForEachNode = 32;
  return is_row_local_[id] && visits_ <= kVisitsForEachNode * program.nodes.size();
}

std::vector<NodeId> RowWork::work_behind(std::span<const Value> values) {
  std::vector<NodeId> roots;
  for (const Value value : values) {
    if (size_of(value) != kScalar) roots.push_back(graph_.id(value));
  }
  const Program& program = graph_.program();
  std::vector<NodeId> nodes =
      nodes_behind(program, roots, [&](const Node& node, std::size_t k) { return is_row_operand(program, node, k); });
  visits_ += nodes.size();
  return nodes;
}

Partition* RowWork::partition(std::span<const Value> values, SizeId size, Value mask, std::size_t most) {
  const auto is_usable = [this](Value value) { return size_of(value) == kScalar || is_row_local(value); };
  if (!std::ranges::all_of(values, is_usable)) return nullptr;
  std::vector<NodeId> sources = work_behind(values);
  std::erase_if(sources, [this](NodeId id) { return !is_source(graph_.program()[id]); });
  Attempt& attempt = attempts_[{sources, size, graph_.id(mask)}];
  // More sources can only make more classes.
  const auto& [failed_sources, failed_size, failed_mask] = last_failure_.first;
  if (size == failed_size && graph_.id(mask) == failed_mask && most <= last_failure_.second &&
      std::ranges::includes(sources, failed_sources))
    return nullptr;
  if (!attempt.partition && most > attempt.most) attempt = {most, classify(sources, size, mask, most)};
  if (!attempt.partition) last_failure_ = {{sources, size, graph_.id(mask)}, most};
  return attempt.partition && attempt.partition->classes.count() <= most ? &*attempt.partition : nullptr;
}

std::optional<Partition> RowWork::classify(std::span<const NodeId> sources, SizeId size, Value mask, std::size_t most) {
  RowKey key{.rows = data_.length(size)};
  if (size_of(mask) != kScalar) key.mask = data_.numbers(mask);
  std::vector<NodeId> indices;
  for (const NodeId id : sources) {
    const Value source = graph_.value(id);
    const Input input = graph_.node(source).op == Op::Input ? data_.declaration(source) : Input();
    if (input.role == Input::Role::Index) {
      indices.push_back(id);
      key.indices.push_back(data_.block(source).data<BoundIndex>());
    } else if (input.role == Input::Role::Matrix) {
      const auto columns = static_cast<std::int64_t>(data_.length(input.extent));
      for (std::int64_t k = 0; k < columns; ++k) key.columns.push_back({data_.block(source).data(), k, columns});
    } else {
      key.columns.push_back({data_.numbers(source).data()});
    }
  }
  std::optional<RowClasses> classes = classify_rows(key, most);
  if (!classes || classes->count() == 0) return std::nullopt;

  Selection first;
  for (std::size_t k = 0; k < indices.size() && !first.identity; ++k) {
    const SizeId extent = graph_.program().input_of(indices[k]).extent;
    if (number_by_index(*classes, key.indices[k], data_.length(extent))) first = {{}, extent, indices[k]};
  }
  if (!first.identity) first.size = data_.add_size("merged", classes->count());
  first.rows = classes->first_row;
  return Partition{std::move(*classes), std::move(first)};
}

Value RowWork::restricted_source(Value source, const Selection& selection) {
  const std::vector<Row>& rows = selection.rows;
  Input input = graph_.node(source).op == Op::Input ? data_.declaration(source) : Input{"data"};
  input.name = "rows of " + input.name;
  input.size = selection.size;
  if (input.role == Input::Role::Index) {
    const auto index = std::make_shared<Block>(rows.size(), sizeof(BoundIndex));
    const BoundIndex* entries = data_.block(source).data<BoundIndex>();
    std::ranges::transform(rows, index->data<BoundIndex>(), [entries](Row row) { return entries[row]; });
    return data_.add_input(std::move(input), index);
  }
  if (input.role == Input::Role::Matrix) {
    const double* entries = data_.block(source).data();
    const auto columns = static_cast<std::int64_t>(data_.length(input.extent));
    return data_.add_matrix(input.name, input.size, input.extent,
                            [&](auto row, auto column) { return entries[matrix_offset(rows[row], column, columns)]; });
  }
  const std::span<const double> numbers = data_.numbers(source);
  return data_.add_numbers(input.name, input.size, [&](std::size_t k) { return numbers[rows[k]]; }, source);
}

Value RowWork::restricted(Value value, Selection& selection) {
  if (size_of(value) == kScalar) return value;
  const std::uint32_t line = graph_.line;
  const Exactness exactness = graph_.exactness;
  for (const NodeId id : work_behind({&value, 1})) {
    if (selection.copies.contains(id)) continue;
    Node node = graph_.program()[id];
    std::array<Value, 3> operands;
    for (std::size_t k = 0; k < info(node.op).arity && !is_source(node); ++k) {
      const NodeId operand = node.args[k];
      operands[k] = is_row_operand(graph_.program(), node, k) ? selection.copies.at(operand) : graph_.value(operand);
    }
    graph_.line = node.line;
    graph_.exactness = node.exactness;
    node.size = selection.size;
    if (is_source(node)) {
      selection.copies[id] = restricted_source(graph_.value(id), selection);
    } else if (node.op == Op::Gather && node.args[1] == selection.identity) {
      selection.copies[id] = operands[0];
    } else {
      selection.copies[id] = make(graph_, node, operands[0], operands[1], operands[2]);
    }
  }
  graph_.line = line;
  graph_.exactness = exactness;
  return selection.copies.at(graph_.id(value));
}

}  // namespace vecfuse::ir
