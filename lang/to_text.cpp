// A program as text: its declarations, one line for each call that built it, and its outputs.

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ir/array/transcript.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/parse.hpp"
#include "vecfuse/program.hpp"

namespace vecfuse {
namespace {

using Role = ir::Input::Role;

[[noreturn]] void fail(const std::string& cause) {
  throw Error(Error::Kind::Program, "the program cannot be written as text: " + cause);
}

class TextWriter {
 public:
  explicit TextWriter(const ir::Written& written) : program_(written.program), transcript_(written.transcript) {}

  std::string run() {
    for (const std::string& name : program_.size_names) reserve(name);
    for (const ir::Input& input : program_.inputs) reserve(input.name);
    for (const ir::Output& output : program_.outputs) reserve(output.name);

    for (const ir::Input& input : program_.inputs) text_ += declaration(input) + '\n';
    for (std::size_t k = 0; k < transcript_.calls.size(); ++k) write(transcript_.calls[k], name_of_call(k + 1));
    for (std::size_t k = 0; k < program_.outputs.size(); ++k) {
      const std::string& name = program_.outputs[k].name;
      const std::string value = spelling(transcript_.outputs[k]);
      text_ += name == value ? fmt::format("output {}\n", name) : fmt::format("output {} = {}\n", name, value);
    }
    return std::move(text_);
  }

 private:
  /// Keeps the names of intermediates clear of one of the user's.
  void reserve(const std::string& name) {
    const auto is_word = [](char c) {
      return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    };
    if (!std::ranges::all_of(name, is_word)) fail(fmt::format("'{}' is not a name of the language", name));
    while (name.size() > prefix_.size() && name.starts_with(prefix_)) prefix_ += '_';
  }

  std::string declaration(const ir::Input& input) const {
    const std::string size = program_.sizes[input.size].to_string();
    const std::string extent = program_.sizes[input.extent].to_string();
    if (input.role == Role::Matrix) return fmt::format("data {}[{}, {}]", input.name, size, extent);
    if (input.role == Role::Index)
      return fmt::format("index {}[{}] into {} from {}", input.name, size, extent, input.from);
    return fmt::format("{} {}{}", input.role == Role::Param ? "param" : "data", input.name,
                       input.size == ir::kScalar ? "" : fmt::format("[{}]", size));
  }

  std::string name_of_call(std::size_t number) const { return fmt::format("{}{}", prefix_, number); }

  std::string spelling(ir::Transcript::Use use) const {
    const ir::Node& node = program_[use.node];
    if (node.op == ir::Op::Input) return program_.input_of(use.node).name;
    if (node.op != ir::Op::Constant) return name_of_call(use.giver);
    return std::signbit(node.constant()) ? fmt::format("({})", node.constant()) : fmt::format("{}", node.constant());
  }

  void write(const ir::Transcript::Call& call, const std::string& name) {
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    for (const ir::Transcript::Use argument : call.arguments) arguments.push_back(spelling(argument));
    text_ += fmt::format("{} = {}\n", name, fmt::vformat(call.form, arguments));
  }

  const ir::Program& program_;
  const ir::Transcript& transcript_;
  std::string prefix_ = "v";
  std::string text_;
};

}  // namespace

std::string Program::to_text() const {
  std::string text = TextWriter(*written_).run();
  // The builder is freer with names than the language is, whose rules only the parser knows.
  try {
    parse(text);
  } catch (const Error& error) {
    fail(error.what());
  }
  return text;
}

}  // namespace vecfuse
