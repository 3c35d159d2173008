// A program as text: its declarations, one line for each operation, and its outputs.

#include "lang/to_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ir/array/host.hpp"
#include "lang/lexer.hpp"
#include "stats/constraints.hpp"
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
    for (const std::string& name : array::host_functions_in(graph_)) reserve(name);
    for (const array::Declaration& input : graph_.inputs) reserve(input.name);
    for (const array::Named& output : graph_.outputs()) reserve(output.name);

    for (const std::string& name : undeclared_sizes()) text_ += fmt::format("data {}\n", name);
    // Parameters keep their order, and one with a computed bound must wait for that.
    std::size_t first_waiting = 0;
    while (first_waiting < graph_.inputs.size() && !has_computed_bound(first_waiting)) ++first_waiting;
    const auto waits = [&](std::size_t input) { return input >= first_waiting && graph_.inputs[input].varies(); };
    for (std::size_t input = 0; input < graph_.inputs.size(); ++input)
      if (!waits(input)) declare(input);

    // A declaration stands for the nodes of its constraint.
    array::NodeId constrained = 0;
    array::NodeId constraint_end = 0;
    for (array::NodeId id = 0; id < graph_.written_count(); ++id) {
      const array::Node& node = graph_[id];
      if (node.op == Op::Input && waits(node.input())) declare(node.input());
      words_.push_back(id < constraint_end && node.op != Op::Constant ? words_[constrained] : write(node));
      if (node.op != Op::Input || !graph_.constraints.contains(node.input())) continue;
      constrained = id;
      constraint_end = graph_.constraints.at(node.input()).log_jacobian + 1;
    }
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

  /// A builder can use a size that no input has.
  std::set<std::string> undeclared_sizes() const {
    std::set<std::string> names(graph_.size_names.begin(), graph_.size_names.end());
    for (std::size_t k = 0; k < graph_.inputs.size(); ++k) {
      const array::Declaration& input = graph_.as_declared(k);
      names.erase(input.name);
      for (const ir::SizeId size : input.sizes())
        for (const std::string& name : graph_.sizes[size].names()) names.erase(name);
    }
    return names;
  }

  bool has_computed_bound(std::size_t input) const {
    const auto found = graph_.constraints.find(input);
    const auto is_computed = [&](const auto& bound) { return bound && graph_[*bound].op != Op::Constant; };
    return found != graph_.constraints.end() && (is_computed(found->second.lower) || is_computed(found->second.upper));
  }

  std::string constraint(std::size_t input) {
    std::vector<std::string> words;
    if (const auto found = graph_.constraints.find(input); found != graph_.constraints.end()) {
      const array::Constrained& is = found->second;
      const auto word = [&](array::NodeId id) {
        return graph_[id].op == Op::Constant ? write(graph_[id]) : words_[id];
      };
      if (is.kind != Constraint::Kind::None) words.emplace_back(stats::to_string(is.kind));
      if (is.lower) words.push_back("lower=" + word(*is.lower));
      if (is.upper) words.push_back("upper=" + word(*is.upper));
    }
    if (graph_.inputs[input].by_columns) words.emplace_back("by_columns");
    return words.empty() ? "" : fmt::format("({})", fmt::join(words, ", "));
  }

  void declare(std::size_t position) {
    const array::Declaration& input = graph_.as_declared(position);
    const std::string shaped = input.name + (input.shape.empty() ? "" : graph_.to_string(input.shape));
    if (input.role == Role::Index) {
      text_ += fmt::format("index {} into {} from {}\n", shaped, graph_.sizes[input.into].to_string(), input.from);
    } else {
      text_ += fmt::format("{}{} {}\n", input.varies() ? "param" : "data", constraint(position), shaped);
    }
  }

  /// Gives the word that stands for it.
  std::string write(const array::Node& node) {
    if (node.op == Op::Input) return graph_.inputs[node.input()].name;
    if (node.op == Op::Let) return words_[node.operands[0]];
    if (node.op == Op::Constant)
      return std::signbit(node.constant()) ? fmt::format("({})", node.constant()) : fmt::format("{}", node.constant());
    if (node.op == Op::Argument) return new_name();
    if (node.op == Op::Scan || node.op == Op::Ode) {
      if (node.body_result().result == 0) write_recurrence(node);
      return results_[node.body_result().result];
    }
    std::string name = new_name();
    add_line(node.body, fmt::format("{} = {}", name, lang::spell(graph_, node, words(node.operands))));
    return name;
  }

  std::string new_name() { return fmt::format("{}{}", prefix_, ++operations_); }

  std::vector<std::string> words(std::span<const array::NodeId> nodes) const {
    std::vector<std::string> found;
    for (const array::NodeId id : nodes) found.push_back(words_[id]);
    return found;
  }

  void add_line(std::uint32_t body, const std::string& line) {
    (body == 0 ? text_ : bodies_[body]) += fmt::format("{}{}\n", body == 0 ? "" : "  ", line);
  }

  /// Functions do not nest in text, so one gets the values of the bodies around it as further arguments.
  void write_recurrence(const array::Node& node) {
    const array::Body& body = graph_.body(node.body_result().body);
    const std::span<const array::NodeId> operands = node.operands;
    const std::size_t given = node.op == Op::Ode ? 3 : body.arguments.size();
    std::set<std::string> further;
    for (const array::NodeId id : operands.subspan(given))
      if (graph_[id].body != 0) further.insert(words_[id]);
    std::vector<std::string> parameters = words(body.arguments);
    parameters.insert(parameters.end(), further.begin(), further.end());
    const std::string function = new_name();
    text_ += fmt::format("function {}({}) {{\n{}  return {}\n}}\n", function, fmt::join(parameters, ", "),
                         bodies_[node.body_result().body], fmt::join(words(body.results), ", "));

    const auto tuple = [](const auto& items) {
      return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
    };
    const std::string rest =
        fmt::format("{}{}", fmt::join(words(operands.subspan(body.states, given - body.states)), ", "),
                    further.empty() ? "" : ", args=" + tuple(further));
    const auto [rtol, atol, max_steps] = body.options;
    const std::string call =
        node.op == Op::Scan
            ? fmt::format("scan({}, {}, {})", function, tuple(words(operands.first(body.states))), rest)
            : fmt::format("ode({}, {}, rtol={}, atol={}, max_steps={})", function, rest, rtol, atol, max_steps);
    results_.resize(body.results.size());
    std::ranges::generate(results_, [this] { return new_name(); });
    add_line(node.body, fmt::format("{} = {}", fmt::join(results_, ", "), call));
  }

  const array::Graph& graph_;
  std::vector<std::string> words_;               ///< By node.
  std::map<std::uint32_t, std::string> bodies_;  ///< Their lines so far.
  std::vector<std::string> results_;             ///< Of the latest scan or ode.
  std::size_t operations_ = 0;
  std::string prefix_ = "v";
  std::string text_;
};

}  // namespace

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
