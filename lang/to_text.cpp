// A program as text: its declarations, one line for each operation, and its outputs.

#include "lang/to_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "lang/lexer.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace {

using array::Op;
using Role = ir::Input::Role;

[[noreturn]] void refuse(const std::string& cause) { array::fail("the program cannot be written as text: " + cause); }

class TextWriter {
 public:
  explicit TextWriter(const array::Graph& graph) : graph_(graph) {}

  std::string run() {
    for (const std::string& name : graph_.size_names) reserve(name);
    for (const ir::Input& input : graph_.inputs) reserve(input.name);
    for (const array::Named& output : graph_.outputs()) reserve(output.name);

    for (const ir::Input& input : graph_.inputs) text_ += declaration(input) + '\n';
    for (array::NodeId id = 0; id < graph_.node_count(); ++id) words_.push_back(write(graph_[id]));
    for (const auto& [name, node] : graph_.outputs())
      text_ +=
          name == words_[node] ? fmt::format("output {}\n", name) : fmt::format("output {} = {}\n", name, words_[node]);
    return std::move(text_);
  }

 private:
  /// Keeps the names of intermediates clear of one of the user's.
  void reserve(const std::string& name) {
    if (!std::ranges::all_of(name, lang::is_word_character))
      refuse(fmt::format("'{}' is not a name of the language", name));
    while (name.size() > prefix_.size() && name.starts_with(prefix_)) prefix_ += '_';
  }

  std::string declaration(const ir::Input& input) const {
    const std::string size = graph_.sizes[input.size].to_string();
    const std::string extent = graph_.sizes[input.extent].to_string();
    if (input.role == Role::Matrix) return fmt::format("data {}[{}, {}]", input.name, size, extent);
    if (input.role == Role::Index)
      return fmt::format("index {}[{}] into {} from {}", input.name, size, extent, input.from);
    return fmt::format("{} {}{}", input.role == Role::Param ? "param" : "data", input.name,
                       input.size == ir::kScalar ? "" : fmt::format("[{}]", size));
  }

  /// Gives the word that stands for it.
  std::string write(const array::Node& node) {
    if (node.op == Op::Input) return graph_.inputs[node.input()].name;
    if (node.op == Op::Let) return words_[node.operands[0]];
    if (node.op == Op::Constant)
      return std::signbit(node.constant()) ? fmt::format("({})", node.constant()) : fmt::format("{}", node.constant());
    std::vector<std::string> operands;
    operands.reserve(node.operands.size());
    for (const array::NodeId operand : node.operands) operands.push_back(words_[operand]);
    std::string name = fmt::format("{}{}", prefix_, ++operations_);
    text_ += fmt::format("{} = {}\n", name, lang::spell(graph_, node, operands));
    return name;
  }

  const array::Graph& graph_;
  std::vector<std::string> words_;  ///< By node.
  std::size_t operations_ = 0;
  std::string prefix_ = "v";
  std::string text_;
};

}  // namespace

std::string lang::spell(const array::Graph& graph, const array::Node& node, std::span<const std::string> operands) {
  const auto call = [&](std::string_view name) { return fmt::format("{}({})", name, fmt::join(operands, ", ")); };
  switch (node.op) {
    case Op::Count: return graph.sizes[node.counted()].to_string();
    case Op::Take: return fmt::format("{}[{}]", operands[0], operands[1]);
    case Op::ScatterAdd: return call("scatter_add");
    case Op::MatVec: return fmt::format("{} @ {}", operands[1], operands[0]);
    case Op::VecMat: return fmt::format("{} @ {}", operands[0], operands[1]);
    case Op::Concat: return call("concat");
    case Op::Slice: {
      const Size& begin = graph.sizes[node.offset()];
      const std::string end = node.shape.empty() ? "" : ":" + (begin + graph.sizes[node.size()]).to_string();
      return fmt::format("{}[{}{}]", operands[0], begin.to_string(), end);
    }
    default: break;
  }
  const array::Function& function = node.function();
  if (!function.is_operator) return call(function.name);
  return operands.size() == 1 ? fmt::format("{}{}", function.name, operands[0])
                              : fmt::format("{} {} {}", operands[0], function.name, operands[1]);
}

std::string Program::to_text() const {
  std::string text = TextWriter(*graph_).run();
  // The builder is freer with names than the language is, whose rules only the parser knows.
  try {
    parse(text);
  } catch (const Error& error) {
    refuse(error.what());
  }
  return text;
}

}  // namespace vecfuse
