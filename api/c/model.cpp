// The C interface: making a model, and listing what it has.

#include "vecfuse/c_model.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <utility>

#include "api/c/boundary.hpp"
#include "io/json/json.hpp"
#include "io/text/errors.hpp"

namespace vecfuse {
namespace {

Array copy_array(const char* name, std::span<const std::size_t> shape, const double* values) {
  if (shape.size() > VECFUSE_MOST_AXES)
    throw usage_error("'{}' has rank {}, but the most is {}", name, shape.size(), int{VECFUSE_MOST_AXES});
  Array array;
  std::size_t count = 1;
  for (const std::size_t length : shape) {
    if (length > array.values.max_size() / std::max<std::size_t>(count, 1))
      throw usage_error("the shape of '{}' is too large for any array", name);
    count *= length;
  }
  const std::span given = api::required_array(values, count, "values");
  array.shape.assign(shape.begin(), shape.end());
  array.values.assign(given.begin(), given.end());
  return array;
}

std::vector<std::string> copy_labels(std::size_t count, const char* const* labels) {
  std::vector<std::string> copy;
  for (const char* label : api::required_array(labels, count, "labels"))
    copy.emplace_back(api::required(label, "a label"));
  return copy;
}

const Model& model_of(const vecfuse_model* model) { return api::required(model, "model")->model; }

struct Listed {
  const char* noun;
  const std::vector<Variable>& variables;
};

Listed listed(const vecfuse_model* model, vecfuse_list list) {
  if (list == VECFUSE_PARAMETERS) return {"parameter", model_of(model).parameters()};
  if (list == VECFUSE_OUTPUTS) return {"output", model_of(model).outputs()};
  if (list == VECFUSE_CONSTRAINED) return {"parameter", model_of(model).constrained_parameters()};
  throw usage_error("there is no list {}", list);
}

const Variable& variable_at(const vecfuse_model* model, vecfuse_list list, std::size_t position) {
  const auto [noun, variables] = listed(model, list);
  if (position >= variables.size())
    throw usage_error("there is no {} {}: the program has {}", noun, position, variables.size());
  return variables[position];
}

void give_point(const std::vector<double>& flat, std::size_t dimension, double* x) {
  if (flat.size() != dimension) throw usage_error("'x' has {} elements, but needs {}", dimension, flat.size());
  std::ranges::copy(flat, api::required_array(x, dimension, "x").begin());
}

}  // namespace

CModel to_c(const Model& model) { return {new vecfuse_model(model), vecfuse_model_free}; }

}  // namespace vecfuse

using namespace vecfuse;
using api::create;
using api::guarded;
using api::required;

// The names of versions and strategies are literals, so they end in a null.
const char* vecfuse_version() { return version().data(); }

vecfuse_status vecfuse_data_create(vecfuse_data** data, char** message) {
  return create(data, "data", message, [] { return Data(); });
}

vecfuse_status vecfuse_data_set(vecfuse_data* data, const char* name, size_t rank, const size_t* shape,
                                const double* values, char** message) {
  return guarded(message, [&] {
    Data& arrays = required(data, "data")->arrays;
    required(name, "name");
    arrays.insert_or_assign(name, copy_array(name, api::required_array(shape, rank, "shape"), values));
  });
}

vecfuse_status vecfuse_data_get(const vecfuse_data* data, const char* name, size_t* rank, const size_t** shape,
                                const double** values, char** message) {
  return guarded(message, [&] {
    const Data& arrays = required(data, "data")->arrays;
    const auto entry = arrays.find(required(name, "name"));
    if (entry == arrays.end()) throw usage_error("the data has no array '{}'", name);
    const Array& array = entry->second;
    if (!array.defect.empty()) throw data_error("'{}' {}", name, array.defect);
    if (rank != nullptr) *rank = array.shape.size();
    if (shape != nullptr) *shape = array.shape.data();
    if (values != nullptr) *values = array.values.data();
  });
}

vecfuse_status vecfuse_data_set_labels(vecfuse_data* data, const char* name, size_t count, const char* const* labels,
                                       char** message) {
  return guarded(message, [&] {
    required(data, "data")->arrays.insert_or_assign(required(name, "name"), Array::labels(copy_labels(count, labels)));
  });
}

vecfuse_status vecfuse_data_set_keys(vecfuse_data* data, const char* name, size_t count, const char* const* labels,
                                     char** message) {
  return guarded(message, [&] {
    Data& arrays = required(data, "data")->arrays;
    const auto entry = arrays.find(required(name, "name"));
    if (entry == arrays.end()) throw usage_error("the data has no array '{}'", name);
    entry->second = Array::by_label(copy_labels(count, labels), entry->second);
  });
}

vecfuse_status vecfuse_data_set_json(vecfuse_data* data, const char* json, char** message) {
  return guarded(message, [&] {
    Data& arrays = required(data, "data")->arrays;
    Data merged = io::parse_json(required(json, "json"), "<json>");
    merged.merge(arrays);
    arrays = std::move(merged);
  });
}

void vecfuse_data_free(vecfuse_data* data) { delete data; }

vecfuse_status vecfuse_bind(const vecfuse_compiled* compiled, const vecfuse_data* data, vecfuse_model** model,
                            char** message) {
  return create(model, "model", message,
                [&] { return required(compiled, "compiled")->compiled->bind(required(data, "data")->arrays); });
}

void vecfuse_model_free(vecfuse_model* model) { delete model; }

vecfuse_status vecfuse_replace_data(vecfuse_model* model, const vecfuse_data* data, char** message) {
  return guarded(message, [&] { required(model, "model")->model.replace_data(required(data, "data")->arrays); });
}

vecfuse_status vecfuse_replace_values(vecfuse_model* model, size_t count, const char* const* names, const size_t* sizes,
                                      const double* const* values, char** message) {
  return guarded(message, [&] {
    constexpr std::size_t kWithoutAllocation = 128;
    alignas(Replacement) std::array<std::byte, kWithoutAllocation * sizeof(Replacement)> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<Replacement> replacements(count, &memory);
    for (std::size_t k = 0; k < count; ++k) {
      const char* name = required(required(names, "names")[k], "a name");
      replacements[k] = {name, api::required_array(required(values, "values")[k], required(sizes, "sizes")[k], name)};
    }
    required(model, "model")->model.replace_values(replacements);
  });
}

vecfuse_status vecfuse_model_strategy(const vecfuse_model* model, const char** name, char** message) {
  return guarded(message, [&] { *required(name, "name") = to_string(model_of(model).strategy()).data(); });
}

vecfuse_status vecfuse_model_dimension(const vecfuse_model* model, size_t* dimension, char** message) {
  return guarded(message, [&] { *required(dimension, "dimension") = model_of(model).dimension(); });
}

vecfuse_status vecfuse_model_constrained_dimension(const vecfuse_model* model, size_t* size, char** message) {
  return guarded(message, [&] { *required(size, "size") = model_of(model).constrained_dimension(); });
}

vecfuse_status vecfuse_model_count(const vecfuse_model* model, vecfuse_list list, size_t* count, char** message) {
  return guarded(message, [&] { *required(count, "count") = listed(model, list).variables.size(); });
}

vecfuse_status vecfuse_model_find(const vecfuse_model* model, vecfuse_list list, const char* name, size_t* position,
                                  char** message) {
  return guarded(message, [&] {
    const auto [noun, variables] = listed(model, list);
    const auto found = std::ranges::find(variables, std::string_view(required(name, "name")), &Variable::name);
    if (found == variables.end()) throw usage_error("the program has no {} '{}'", noun, name);
    *required(position, "position") = static_cast<std::size_t>(found - variables.begin());
  });
}

vecfuse_status vecfuse_model_describe(const vecfuse_model* model, vecfuse_list list, size_t position, const char** name,
                                      size_t* rank, size_t* offset, size_t* size, char** message) {
  return guarded(message, [&] {
    const Variable& variable = variable_at(model, list, position);
    if (name != nullptr) *name = variable.name.c_str();
    if (rank != nullptr) *rank = variable.shape.size();
    if (offset != nullptr) *offset = variable.offset;
    if (size != nullptr) *size = variable.size;
  });
}

vecfuse_status vecfuse_model_shape(const vecfuse_model* model, vecfuse_list list, size_t position, size_t* lengths,
                                   const char** sizes, int* by_columns, char** message) {
  return guarded(message, [&] {
    const Variable& variable = variable_at(model, list, position);
    if (lengths != nullptr) std::ranges::copy(variable.shape, lengths);
    if (sizes != nullptr) std::ranges::transform(variable.axes, sizes, [](const auto& size) { return size.c_str(); });
    if (by_columns != nullptr) *by_columns = variable.by_columns ? 1 : 0;
  });
}

vecfuse_status vecfuse_model_element_name(const vecfuse_model* model, vecfuse_list list, size_t position,
                                          size_t element, char** name, char** message) {
  return api::give_text(name, "name", message, [&] {
    const Variable& variable = variable_at(model, list, position);
    if (element >= variable.size)
      throw usage_error("there is no element {}: '{}' has {}", element, variable.name, variable.size);
    return variable.element_name(element);
  });
}

vecfuse_status vecfuse_model_levels(const vecfuse_model* model, const char* size, size_t* count, const char** labels,
                                    char** message) {
  return guarded(message, [&] {
    const std::vector<std::string>& levels = model_of(model).levels(required(size, "size"));
    const std::size_t room = std::exchange(*required(count, "count"), levels.size());
    if (labels == nullptr) return;
    if (room < levels.size())
      throw usage_error("'{}' has {} levels, but there is room for {}", size, levels.size(), room);
    std::ranges::transform(levels, labels, [](const std::string& level) { return level.c_str(); });
  });
}

vecfuse_status vecfuse_model_flatten(const vecfuse_model* model, const vecfuse_data* point, size_t dimension, double* x,
                                     char** message) {
  return guarded(message, [&] { give_point(model_of(model).flatten(required(point, "point")->arrays), dimension, x); });
}

vecfuse_status vecfuse_model_unconstrain(const vecfuse_model* model, const vecfuse_data* point, size_t dimension,
                                         double* x, char** message) {
  return guarded(message,
                 [&] { give_point(model_of(model).unconstrain(required(point, "point")->arrays), dimension, x); });
}

vecfuse_status vecfuse_model_constrain(const vecfuse_model* model, size_t dimension, const double* x,
                                       vecfuse_data** point, char** message) {
  return create(point, "point", message,
                [&] { return model_of(model).constrain(api::required_array(x, dimension, "x")); });
}
