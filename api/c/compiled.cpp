// The C interface: compiling with options, and listing what a program needs.

#include <algorithm>
#include <charconv>

#include "api/c/boundary.hpp"
#include "io/text/errors.hpp"
#include "ir/lower/program.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/parse.hpp"

using namespace vecfuse;
using api::guarded;
using api::required;

static_assert(VECFUSE_MOST_AXES == array::kMostAxes);

namespace {

using Names = std::vector<std::string>;

int whole_number(std::string_view key, std::string_view text) {
  int number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || stop != end) throw usage_error("{} is '{}', but must be a whole number", key, text);
  return number;
}

bool truth(std::string_view key, std::string_view text) {
  if (text != "true" && text != "false") throw usage_error("{} is '{}', but must be true or false", key, text);
  return text == "true";
}

void set_option(Options& options, std::vector<Names>& joins, std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) throw usage_error("the option '{}' is not of the form key=value", setting);
  const std::string_view key = setting.substr(0, equals);
  const std::string_view value = setting.substr(equals + 1);
  if (key == "strategy") {
    options.strategy = parse_strategy(value);
  } else if (key == "max_vector_bits") {
    options.max_vector_bits = whole_number(key, value);
  } else if (key == "threads") {
    options.threads = whole_number(key, value);
  } else if (key == "device") {
    options.device = value;
  } else if (key == "precision") {
    options.precision = parse_precision(value);
  } else if (key == "rewrite_data") {
    options.rewrite_data = truth(key, value);
  } else if (key == "jacobian") {
    options.jacobian = truth(key, value);
  } else if (key == "changing") {
    std::ranges::copy(api::split(value, ','), std::back_inserter(options.changing));
  } else if (key == "join") {
    if (joins.emplace_back(api::split(value, ',')).size() < 2)
      throw usage_error("join is '{}', but must name two outputs or more", value);
  } else {
    throw usage_error(
        "unknown option '{}': the options are strategy, max_vector_bits, device, precision, threads, rewrite_data, "
        "jacobian, changing, join",
        key);
  }
}

Program with_joined_outputs(const Program& program, const std::vector<Names>& joins, bool jacobian) {
  if (joins.empty()) return program;
  array::Graph graph = ir::ProgramAccess::graph(program);
  graph.position = {.context = graph.add_context({"join"})};
  for (const Names& names : joins) {
    std::vector<Value> parts;
    std::string joined;
    for (const std::string& name : names) {
      const auto output = std::ranges::find(graph.outputs(), name, &array::Named::name);
      if (output == graph.outputs().end()) throw usage_error("join names '{}', which is no output", name);
      const Value part = graph.value(graph.result(output - graph.outputs().begin(), jacobian));
      parts.push_back(part.shape().size() > 1 ? reshape(part, {-1}) : part);
      joined += (joined.empty() ? "" : ",") + name;
    }
    graph.output(joined, concat(parts));
  }
  return ir::ProgramAccess::make(std::move(graph));
}

}  // namespace

vecfuse_compiled::vecfuse_compiled(Program written, const char* const* settings) : program(std::move(written)) {
  std::vector<Names> joins;
  for (; settings != nullptr && *settings != nullptr; ++settings) set_option(options, joins, *settings);
  compiled.emplace(with_joined_outputs(program, joins, options.jacobian), options);

  const auto keep = [this](const std::string& word) { return words.insert(word).first->c_str(); };
  const std::map<std::string, std::string> constraints = constraints_of(program);
  for (const Program::Input& declared : program.inputs()) {
    vecfuse_input& input = inputs.emplace_back();
    input.name = keep(declared.name);
    input.kind = declared.kind == Program::Input::Kind::Parameter ? VECFUSE_INPUT_PARAMETER : VECFUSE_INPUT_DATA;
    for (const Size& size : declared.shape) input.shape[input.rank++] = keep(size.to_string());
    if (constraints.contains(declared.name)) input.constraint = keep(constraints.at(declared.name));
    if (declared.kind != Program::Input::Kind::Index) continue;
    input.kind = VECFUSE_INPUT_INDEX;
    input.into = keep(declared.into.to_string());
    input.from = declared.from;
  }
  for (const std::string& name : program.size_names()) size_names.push_back(name.c_str());
}

vecfuse_status vecfuse_compile(const char* text, const char* source, const char* const* options,
                               vecfuse_compiled** compiled, char** message) {
  return api::create(compiled, "compiled", message, [&] {
    required(text, "text");
    return vecfuse_compiled(source != nullptr ? parse(text, source) : parse(text), options);
  });
}

void vecfuse_compiled_free(vecfuse_compiled* compiled) { delete compiled; }

vecfuse_status vecfuse_compiled_inputs(const vecfuse_compiled* compiled, size_t* count, const vecfuse_input** inputs,
                                       char** message) {
  return guarded(message, [&] {
    *required(count, "count") = required(compiled, "compiled")->inputs.size();
    *required(inputs, "inputs") = compiled->inputs.data();
  });
}

vecfuse_status vecfuse_compiled_sizes(const vecfuse_compiled* compiled, size_t* count, const char* const** names,
                                      char** message) {
  return guarded(message, [&] {
    *required(count, "count") = required(compiled, "compiled")->size_names.size();
    *required(names, "names") = compiled->size_names.data();
  });
}
