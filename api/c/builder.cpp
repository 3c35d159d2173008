// The C interface: building a program from a graph.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "api/c/boundary.hpp"
#include "api/c/formulas.hpp"
#include "io/text/errors.hpp"
#include "ir/array/graph.hpp"

using namespace vecfuse;
using api::guarded;
using api::required;

namespace {

using Nodes = std::vector<vecfuse_node>;

/// A builder, and its values as C numbers them.
struct Numbered {
  Builder builder;
  std::vector<Value> values{};

  Value operator[](vecfuse_node node) const {
    if (node == 0 || node > values.size()) throw usage_error("this builder has no node {}", node);
    return values[node - 1];
  }

  std::vector<Value> operator[](const Nodes& nodes) const {
    std::vector<Value> found;
    for (const vecfuse_node node : nodes) found.push_back((*this)[node]);
    return found;
  }

  /// Grows with whatever is added to the graph.
  std::size_t extent() const {
    const array::Graph& graph = array::Graph::of(builder);
    return graph.node_count() + graph.sizes.count() + graph.requirements.size() + graph.inputs.size() +
           graph.outputs().size();
  }
};

/// One call of the C interface, with its own copy of the arguments.
using Step = std::function<std::optional<Value>(Numbered&)>;

void perform(const Step& step, Numbered& state) {
  if (const std::optional<Value> value = step(state)) state.values.push_back(*value);
}

}  // namespace

struct vecfuse_builder {  // NOLINT(readability-identifier-naming): vecfuse.h names it.
  explicit vecfuse_builder(std::string source) : state{Builder(std::move(source))} {}

  /// A step that fails may have left sizes and conditions that the data would then have to meet. Making the graph
  /// again after such a failure is cheaper than keeping a copy before each step.
  void run(Step step) {
    const std::size_t before = state.extent();
    steps.push_back(std::move(step));
    try {
      perform(steps.back(), state);
    } catch (...) {
      steps.pop_back();
      if (state.extent() == before) throw;
      Numbered again{Builder(array::Graph::of(state.builder).source)};
      for (const Step& each : steps) perform(each, again);
      state = std::move(again);
      throw;
    }
  }

  Numbered state;
  std::vector<Step> steps;
};

namespace {

/// Runs the step that `make_step` returns, and starts any message with the current label.
template <class MakeStep>
void run_labelled(vecfuse_builder& builder, MakeStep make_step) try {
  builder.run(make_step());
} catch (const Error& error) {
  const array::Graph& graph = array::Graph::of(builder.state.builder);
  const std::string place = graph.place(graph.position);
  if (std::string_view(error.what()).starts_with(place)) throw;
  throw Error(error.kind(), place + error.what());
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
    result = builder->state.values.size();
  });
}

std::string text_of(const char* text, const char* name) { return required(text, name); }
Shape shape_of(const char* shape) { return api::parse_shape(shape != nullptr ? shape : ""); }

Nodes nodes_of(std::size_t count, const vecfuse_node* nodes, const char* name) {
  const std::span given = api::required_array(nodes, count, name);
  return {given.begin(), given.end()};
}

Step call_step(const char* function, std::size_t count, const vecfuse_node* arguments, std::optional<Axis> axis) {
  return [name = text_of(function, "function"), nodes = nodes_of(count, arguments, "arguments"),
          axis = std::move(axis)](Numbered& state) { return call(name, state[nodes], axis); };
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
    for (const Size& size : required(builder, "builder")->state[node].shape()) sizes.push_back(size.to_string());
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
  return api::give_text(text, "text", message,
                        [&] { return required(builder, "builder")->state.builder.build().to_text(); });
}

vecfuse_status vecfuse_builder_compile(const vecfuse_builder* builder, const char* const* options,
                                       vecfuse_compiled** compiled, char** message) {
  return api::create(compiled, "compiled", message,
                     [&] { return vecfuse_compiled(required(builder, "builder")->state.builder.build(), options); });
}
