// The C interface: building a program from a graph.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/c/formulas.hpp"
#include "api/c/recording_builder.hpp"
#include "io/text/errors.hpp"
#include "ir/array/host.hpp"

using namespace vecfuse;
using api::guarded;
using api::nodes_of;
using api::Numbered;
using api::required;
using api::Step;

namespace {

/// Runs the step that `make_step` returns.
template <class MakeStep>
void run_labelled(vecfuse_builder& builder, MakeStep make_step) {
  builder.with_label([&] { builder.run(make_step()); });
}

/// The body of a C function that makes a node.
template <class MakeStep>
vecfuse_status add_node(vecfuse_builder* builder, vecfuse_node* node, char** message, MakeStep make_step) {
  return guarded(message, [&] {
    vecfuse_node& result = *required(node, "node");
    try {
      run_labelled(*required(builder, "builder"), make_step);
    } catch (...) {
      result = 0;  // Not earlier, since it may be one of the arguments.
      throw;
    }
    result = builder->state().values.size();
  });
}

std::string text_of(const char* text, const char* name) { return required(text, name); }
Shape shape_of(const char* shape) { return api::parse_shape(shape != nullptr ? shape : ""); }

Step call_step(const char* function, std::size_t count, const vecfuse_node* arguments, std::optional<Axis> axis) {
  std::string name = text_of(function, "function");
  api::Nodes nodes = nodes_of(count, arguments, "arguments");
  // The step may run again when the name has another function.
  if (const auto host = axis ? nullptr : array::find_host_function(name))
    return [host, nodes](Numbered& state) { return array::call_host(host, state[nodes]); };
  return [name = std::move(name), nodes = std::move(nodes), axis = std::move(axis)](Numbered& state) {
    return call(name, state[nodes], axis);
  };
}

}  // namespace

vecfuse_status vecfuse_builder_create(const char* source, vecfuse_builder** builder, char** message) {
  return api::create(builder, "builder", message, [&] { return std::string(source != nullptr ? source : ""); });
}

void vecfuse_builder_free(vecfuse_builder* builder) { delete builder; }

vecfuse_status vecfuse_builder_label(vecfuse_builder* builder, const char* label, int line, int column,
                                     char** message) {
  return guarded(message, [&] {
    if (line < 0 || column < 0) throw usage_error("a line or a column cannot be negative");
    required(builder, "builder")->run([=, text = std::string(label != nullptr ? label : "")](Numbered& state) {
      state.builder.label(text);
      state.builder.locate(line, column);
      return std::nullopt;
    });
  });
}

vecfuse_status vecfuse_builder_data(vecfuse_builder* builder, const char* name, const char* shape, vecfuse_node* node,
                                    char** message) {
  return add_node(builder, node, message, [&] {
    return [name = text_of(name, "name"), sizes = shape_of(shape)](Numbered& state) {
      return state.builder.data(name, sizes);
    };
  });
}

vecfuse_status vecfuse_builder_index(vecfuse_builder* builder, const char* name, const char* shape, const char* into,
                                     int from, vecfuse_node* node, char** message) {
  return add_node(builder, node, message, [&] {
    return [name = text_of(name, "name"), sizes = shape_of(shape), groups = api::parse_size(required(into, "into")),
            from](Numbered& state) { return state.builder.index(name, sizes, groups, from); };
  });
}

vecfuse_status vecfuse_builder_param(vecfuse_builder* builder, const char* name, const char* shape,
                                     const char* constraint, vecfuse_node lower, vecfuse_node upper, vecfuse_node* node,
                                     char** message) {
  return add_node(builder, node, message, [&] {
    const std::string word = constraint != nullptr ? constraint : "";
    const bool by_columns = word == "by_columns";
    const Constraint::Kind kind = word.empty() || by_columns ? Constraint::Kind::None : parse_constraint(word);
    return [=, name = text_of(name, "name"), sizes = shape_of(shape)](Numbered& state) {
      const auto bound = [&](vecfuse_node given) { return given != 0 ? std::optional(state[given]) : std::nullopt; };
      return state.builder.param(name, sizes, {kind, bound(lower), bound(upper), by_columns});
    };
  });
}

vecfuse_status vecfuse_builder_constant(vecfuse_builder* builder, double number, vecfuse_node* node, char** message) {
  return add_node(builder, node, message,
                  [&] { return [number](Numbered& state) { return state.builder.constant(number); }; });
}

vecfuse_status vecfuse_builder_size(vecfuse_builder* builder, const char* size, vecfuse_node* node, char** message) {
  return add_node(builder, node, message, [&] {
    return [size = api::parse_size(required(size, "size"))](Numbered& state) { return state.builder.count(size); };
  });
}

vecfuse_status vecfuse_builder_call(vecfuse_builder* builder, const char* function, size_t count,
                                    const vecfuse_node* arguments, vecfuse_node* node, char** message) {
  return add_node(builder, node, message, [&] { return call_step(function, count, arguments, std::nullopt); });
}

vecfuse_status vecfuse_builder_call_along(vecfuse_builder* builder, const char* function, size_t count,
                                          const vecfuse_node* arguments, size_t axis_count, const int* axes,
                                          int keepdims, vecfuse_node* node, char** message) {
  return add_node(builder, node, message, [&] {
    const std::span numbers = api::required_array(axes, axis_count, "axes");
    if (numbers.empty()) throw usage_error("the list of axes is empty");
    return call_step(function, count, arguments, Axis(std::vector(numbers.begin(), numbers.end()), keepdims != 0));
  });
}

vecfuse_status vecfuse_builder_subscript(vecfuse_builder* builder, vecfuse_node array, const char* items, size_t count,
                                         const vecfuse_node* indices, vecfuse_node* node, char** message) {
  return add_node(builder, node, message, [&] {
    return [array, items = text_of(items, "items"), nodes = nodes_of(count, indices, "indices")](Numbered& state) {
      return subscript(state[array], api::parse_subscripts(items, state[nodes]));
    };
  });
}

vecfuse_status vecfuse_builder_shape(const vecfuse_builder* builder, vecfuse_node node, size_t* rank, char** shape,
                                     char** message) {
  char* unwanted = nullptr;
  return api::give_text(shape != nullptr ? shape : &unwanted, "shape", message, [&] {
    std::vector<std::string> sizes;
    for (const Size& size : required(builder, "builder")->state()[node].shape()) sizes.push_back(size.to_string());
    if (rank != nullptr) *rank = sizes.size();
    return shape != nullptr ? std::optional(fmt::format("{}", fmt::join(sizes, ", "))) : std::nullopt;
  });
}

vecfuse_status vecfuse_builder_output(vecfuse_builder* builder, const char* name, vecfuse_node node, char** message) {
  return guarded(message, [&] {
    run_labelled(*required(builder, "builder"), [&] {
      return [node, name = text_of(name, "name")](Numbered& state) {
        state.builder.output(name, state[node]);
        return std::nullopt;
      };
    });
  });
}

vecfuse_status vecfuse_builder_text(const vecfuse_builder* builder, char** text, char** message) {
  return api::give_text(text, "text", message, [&] { return required(builder, "builder")->build().to_text(); });
}

vecfuse_status vecfuse_builder_compile(const vecfuse_builder* builder, const char* const* options,
                                       vecfuse_compiled** compiled, char** message) {
  return api::create(compiled, "compiled", message,
                     [&] { return vecfuse_compiled(required(builder, "builder")->build(), options); });
}
