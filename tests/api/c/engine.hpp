#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse.h"

// A user of the C interface's builder.
namespace vecfuse::test {

using Nodes = std::vector<vecfuse_node>;

class Engine {
 public:
  Engine() {
    ok(vecfuse_builder_create("net", &builder, &message));
    ok(vecfuse_data_create(&data, &message));
  }
  ~Engine() {
    release();
    vecfuse_builder_free(builder);
    vecfuse_data_free(data);
  }

  static std::string take(char* text) {
    const std::unique_ptr<char, decltype(&vecfuse_message_free)> owner(text, vecfuse_message_free);
    return text != nullptr ? text : "";
  }

  void ok(vecfuse_status status) const {
    INFO(take(message));
    REQUIRE(status == VECFUSE_OK);
  }

  void fails(vecfuse_status status, const std::string& cause, vecfuse_status expected = VECFUSE_ERROR_PROGRAM) const {
    CHECK_THAT(take(message), ContainsSubstring(cause));
    CHECK(status == expected);
  }

  vecfuse_node made(vecfuse_status status) const {
    ok(status);
    return node;
  }
  vecfuse_node input(const char* name, const char* shape) {
    return made(vecfuse_builder_data(builder, name, shape, &node, &message));
  }
  vecfuse_node param(const char* name, const char* shape, const char* constraint = nullptr, vecfuse_node lower = 0,
                     vecfuse_node upper = 0) {
    return made(vecfuse_builder_param(builder, name, shape, constraint, lower, upper, &node, &message));
  }
  vecfuse_node constant(double number) { return made(vecfuse_builder_constant(builder, number, &node, &message)); }
  vecfuse_node size(const char* formula) { return made(vecfuse_builder_size(builder, formula, &node, &message)); }
  vecfuse_status try_call(const char* function, const Nodes& arguments) {
    return vecfuse_builder_call(builder, function, arguments.size(), arguments.data(), &node, &message);
  }
  vecfuse_node apply(const char* function, const Nodes& arguments) { return made(try_call(function, arguments)); }
  vecfuse_node along(const char* function, const Nodes& arguments, const std::vector<int>& axes, int keepdims = 0) {
    return made(vecfuse_builder_call_along(builder, function, arguments.size(), arguments.data(), axes.size(),
                                           axes.data(), keepdims, &node, &message));
  }
  vecfuse_status try_subscript(vecfuse_node array, const char* items, const Nodes& indices = {}) {
    return vecfuse_builder_subscript(builder, array, items, indices.size(), indices.data(), &node, &message);
  }
  void label(const char* text, int line = 0) { ok(vecfuse_builder_label(builder, text, line, 1, &message)); }
  void output(const char* name, vecfuse_node value) { ok(vecfuse_builder_output(builder, name, value, &message)); }

  std::string shape(vecfuse_node of) {
    char* text = nullptr;
    ok(vecfuse_builder_shape(builder, of, nullptr, &text, &message));
    return take(text);
  }

  std::string text() {
    char* written = nullptr;
    ok(vecfuse_builder_text(builder, &written, &message));
    return take(written);
  }

  /// Compiles the text if there is one, and else the graph.
  vecfuse_status try_bind(const char* json, std::vector<const char*> options = {}, const char* source = nullptr) {
    release();
    options.insert(options.begin(), "strategy=loops");
    options.push_back(nullptr);
    ok(source != nullptr ? vecfuse_compile(source, nullptr, options.data(), &compiled, &message)
                         : vecfuse_builder_compile(builder, options.data(), &compiled, &message));
    ok(vecfuse_data_set_json(data, json, &message));
    const vecfuse_status status = vecfuse_bind(compiled, data, &model, &message);
    return status != VECFUSE_OK ? status : vecfuse_workspace_create(model, &workspace, &message);
  }

  Vector value(const char* name, const Vector& x) {
    std::size_t position = 0;
    std::size_t count = 0;
    ok(vecfuse_model_find(model, VECFUSE_OUTPUTS, name, &position, &message));
    ok(vecfuse_model_describe(model, VECFUSE_OUTPUTS, position, nullptr, nullptr, nullptr, &count, &message));
    Vector values = unwritten(count);
    ok(vecfuse_value(workspace, position, x.size(), x.data(), count, values.data(), &message));
    return values;
  }

  char* message = nullptr;
  vecfuse_node node = 0;
  vecfuse_builder* builder = nullptr;
  vecfuse_compiled* compiled = nullptr;
  vecfuse_data* data = nullptr;
  vecfuse_model* model = nullptr;
  vecfuse_workspace* workspace = nullptr;

 private:
  void release() {
    vecfuse_compiled_free(std::exchange(compiled, nullptr));
    vecfuse_model_free(std::exchange(model, nullptr));
    vecfuse_workspace_free(std::exchange(workspace, nullptr));
  }
};

}  // namespace vecfuse::test
