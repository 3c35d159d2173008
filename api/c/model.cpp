// The C interface: making a model, and listing what it has.

#include "vecfuse/c_model.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory_resource>
#include <ranges>
#include <utility>

#include "api/c/boundary.hpp"
#include "io/json/json.hpp"
#include "io/text/cell.hpp"
#include "io/text/errors.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace {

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

void set_option(Options& options, std::string_view setting) {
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
  } else if (key == "changing") {
    for (const auto name : std::views::split(value, ','))
      options.changing.emplace_back(io::trim(std::string_view(name.begin(), name.end())));
  } else {
    throw usage_error(
        "unknown option '{}': the options are strategy, max_vector_bits, device, precision, threads, rewrite_data, "
        "changing",
        key);
  }
}

Array copy_array(const char* name, std::span<const std::size_t> shape, const double* values) {
  if (shape.size() > 2) throw usage_error("'{}' has rank {}, but the most is 2", name, shape.size());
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
  throw usage_error("there is no list {}", list);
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

vecfuse_status vecfuse_compile(const char* text, const char* source, const char* const* options,
                               vecfuse_compiled** compiled, char** message) {
  return create(compiled, "compiled", message, [&] {
    Options chosen;
    for (; options != nullptr && *options != nullptr; ++options) set_option(chosen, *options);
    required(text, "text");
    return vecfuse_compiled{source != nullptr ? parse(text, source) : parse(text), chosen};
  });
}

void vecfuse_compiled_free(vecfuse_compiled* compiled) { delete compiled; }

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
                [&] { return required(compiled, "compiled")->compiled.bind(required(data, "data")->arrays); });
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
    const auto [noun, variables] = listed(model, list);
    if (position >= variables.size())
      throw usage_error("there is no {} {}: the program has {}", noun, position, variables.size());
    const Variable& variable = variables[position];
    if (name != nullptr) *name = variable.name.c_str();
    if (rank != nullptr) *rank = variable.is_scalar ? 0 : 1;
    if (offset != nullptr) *offset = variable.offset;
    if (size != nullptr) *size = variable.size;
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
  return guarded(message, [&] {
    const std::vector<double> flat = model_of(model).flatten(required(point, "point")->arrays);
    if (flat.size() != dimension) throw usage_error("'x' has {} elements, but needs {}", dimension, flat.size());
    std::ranges::copy(flat, api::required_array(x, dimension, "x").begin());
  });
}
