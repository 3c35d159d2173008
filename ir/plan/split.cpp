#include "ir/plan/split.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/plan/schedule.hpp"
#include "ir/vector/rewrite.hpp"
#include "ir/vector/routine.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::ir {
namespace {

std::string_view describe(Op op) {
  switch (op) {
    case Op::Slice: return "a slice or an element";
    case Op::Concat: return "a concat";
    case Op::Cumsum: return "a cumsum";
    case Op::Gather: return "a gather from a vector";
    case Op::ScatterAdd: return "a scatter_add into a vector";
    default: return "a product with the columns of a matrix";
  }
}

/// A routine that does not is run alike by every rank.
bool reads_rows(const Program& program, const Node& external, const std::string& split) {
  const Routine& routine = routine_of(program, external);
  std::vector<Size> sizes;
  for (const NodeId operand : operands_of(program, external)) sizes.push_back(program.sizes[program[operand].size]);
  for (const Length& length : routine.results) sizes.push_back(length.value_or(1));
  for (SizeId size = 0; routine.body && size < routine.body->sizes.count(); ++size)
    sizes.push_back(routine.body->sizes[size]);
  return std::ranges::any_of(sizes, [&](const Size& size) { return mentions(size, split); });
}

/// Cuts a program where it needs sums from other ranks.
class Rounds {
 public:
  Rounds(const Program& program, const std::string& split)
      : program_(program), split_(split), round_(program.nodes.size()), input_(program.nodes.size()) {
    number_rounds();
  }

  Plan plan(const Planner& planner) {
    std::vector<Round> rounds(count_);
    for (std::uint32_t round = 0; round < count_; ++round) rounds[round] = declare(round);
    for (std::uint32_t round = 0; round < count_; ++round) {
      rounds[round].plan = planner(program_of(round));
      // Plans add sizes. Handing them on lets the last plan's table serve all.
      program_.sizes = rounds[round].plan.program.sizes;
    }
    Plan last = planner(program_of(count_));
    last.rounds = std::move(rounds);
    return last;
  }

 private:
  bool is_joined(NodeId id) const {
    const Node& node = program_[id];
    return category(node.op) == Category::Reduction && program_.sizes[program_[node.args[0]].size] == Size(split_);
  }

  /// A round repeats the row work of earlier ones that it needs, so each reduction waits for the last one that it can.
  void number_rounds() {
    std::vector<std::uint32_t> after(program_.nodes.size());
    for (NodeId id = 0; id < program_.node_count(); ++id) {
      for (const NodeId operand : program_[id].operands()) after[id] = std::max(after[id], after[operand]);
      after[id] += is_joined(id);
      count_ = std::max(count_, after[id]);
    }
    std::ranges::fill(round_, count_);
    for (NodeId id = program_.node_count(); id-- > 0;) {
      round_[id] -= is_joined(id);
      for (const NodeId operand : program_[id].operands()) round_[operand] = std::min(round_[operand], round_[id]);
    }
  }

  /// The round's reductions, the maxima last.
  std::vector<NodeId> results_of(std::uint32_t round) const {
    std::vector<NodeId> results;
    for (NodeId id = 0; id < program_.node_count(); ++id) {
      if (is_joined(id) && round_[id] == round) results.push_back(id);
    }
    std::ranges::stable_partition(results, [this](NodeId id) { return join_op(program_[id].op) == Op::Add; });
    return results;
  }

  /// Makes inputs of the round's results, one after another at the end of the seed.
  Round declare(std::uint32_t round) {
    Size end;
    for (const Input& input : program_.inputs) {
      if (input.role == Input::Role::Seed) end = program_.sizes[input.offset] + program_.sizes[input.size];
    }
    Round declared{.offset = program_.sizes.intern(end)};
    for (const NodeId id : results_of(round)) {
      input_[id] = program_.inputs.size();
      const SizeId size = program_[id].size;
      program_.inputs.push_back({.name = fmt::format("joined {}", input_[id]),
                                 .role = Input::Role::Seed,
                                 .size = size,
                                 .offset = program_.sizes.intern(end)});
      end = end + program_.sizes[size];
      declared.maxima += join_op(program_[id].op) == Op::Max;
    }
    return declared;
  }

  Program program_of(std::uint32_t round) const {
    Rewriter rewriter(program_);
    Graph& graph = rewriter.graph();
    rewriter.run([&](NodeId id) {
      if (is_joined(id) && round_[id] < round) return graph.input(input_[id]);
      if (program_[id].op != Op::Count) return rewriter.copy(id);
      const Size& counted = program_.sizes[program_[id].counted()];
      return graph.count(graph.size_id(counted.with({{split_, Size(on_all_ranks(split_))}})));
    });
    if (round == count_) return rewriter.finish();
    std::vector<Value> results;
    for (const NodeId id : results_of(round)) results.push_back(rewriter[id]);
    graph.output("partial results", join(graph, results));
    return graph.finish();
  }

  Program program_;
  const std::string& split_;
  std::uint32_t count_ = 0;
  std::vector<std::uint32_t> round_;  ///< By node: the first in which it is computed.
  std::vector<std::size_t> input_;    ///< By node: what stands for it in later rounds.
};

}  // namespace

std::string on_all_ranks(const std::string& split) { return split + " on all ranks"; }

void require_splittable(const Program& program, const std::string& split) {
  if (std::ranges::count(program.size_names, split) == 0) {
    throw Error(Error::Kind::Usage, fmt::format("the program has no size '{}' to split", split));
  }
  const auto refuse = [&](std::uint32_t line, std::string_view what, SizeId size) {
    const std::string place = line != 0 ? fmt::format("{}:{}: ", program.source, line) : "";
    throw Error(Error::Kind::Program, fmt::format("{}{} of size {} cannot be split across ranks by the rows of {}",
                                                  place, what, program.sizes[size].to_string(), split));
  };
  const auto involves = [&](SizeId size) { return mentions(program.sizes[size], split); };
  const auto is_wrong = [&](const Input& input) {
    return involves(input.size) && (input.varies() || program.sizes[input.size] != Size(split));
  };
  const auto refuse_input = [&](std::uint32_t line, const Input& input) {
    refuse(line, fmt::format("the {} '{}'", input.varies() ? "parameter" : "input", input.name), input.size);
  };
  for (const Node& node : program.nodes) {
    if (node.op == Op::External && reads_rows(program, node, split)) {
      throw Error(Error::Kind::Program, fmt::format("{}{} cannot be split across ranks by the rows of {}",
                                                    place_of(program, node), routine_of(program, node).name, split));
    }
  }
  for (const Node& node : program.nodes) {
    if (node.op == Op::Input && is_wrong(program.inputs[node.input()]))
      refuse_input(node.line, program.inputs[node.input()]);
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      const SizeId size = program[node.args[k]].size;
      if (involves(size) && needs_whole(program, node, k)) refuse(node.line, describe(node.op), size);
    }
    if (node.op == Op::Slice && involves(node.offset())) refuse(node.line, "an offset", node.offset());
    if (!involves(node.size) || node.op == Op::Input) continue;
    if (!is_row_work(node)) refuse(node.line, describe(node.op), node.size);
    if (program.sizes[node.size] != Size(split)) refuse(node.line, "a vector", node.size);
  }
  const InputSet read = inputs_read(program);
  for (const Input& input : program.inputs) {
    // An array of the data is read through views.
    if (input.role == Input::Role::Data && !read.contains(&input - program.inputs.data())) continue;
    if (is_wrong(input)) refuse_input(0, input);
    if (involves(input.extent)) refuse(0, fmt::format("what '{}' maps to", input.name), input.extent);
  }
}

Plan make_split_plan(const Program& program, const std::string& split, const Planner& planner) {
  return split.empty() ? planner(program) : Rounds(program, split).plan(planner);
}

}  // namespace vecfuse::ir
