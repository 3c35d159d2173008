#include "api/bind/bind.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/text/cell.hpp"
#include "io/text/errors.hpp"

namespace vecfuse::api {
namespace {

using Role = array::Declaration::Role;

std::string unit(const array::Declaration& input, std::size_t axis) {
  if (input.shape.size() > 2) return fmt::format("elements along axis {}", axis);
  if (input.shape.size() < 2) return "elements";
  return axis == 0 ? "rows" : "columns";
}

std::string describe_shape(const std::vector<std::size_t>& shape) {
  switch (shape.size()) {
    case 0: return "a scalar";
    case 1: return fmt::format("a vector of length {}", shape[0]);
    case 2: return fmt::format("a {} x {} matrix", shape[0], shape[1]);
    default: return fmt::format("a {} array", fmt::join(shape, " x "));
  }
}

/// A misspelt name, or a title taken for a header, shows in this.
std::string list_names(const Data& data) {
  constexpr std::size_t kShown = 12;
  std::string text;
  std::size_t count = 0;
  for (const auto& entry : data) {
    if (++count > kShown) return fmt::format("{} and {} more", text, data.size() - kShown);
    text += fmt::format("{} '{}'", count == 1 ? ", which has" : ",", io::excerpt(entry.first));
  }
  return text;
}

[[noreturn]] void fail_missing(const array::Declaration& input, const ResolvedInputs& data) {
  if (input.role == Role::Param) throw data_error("parameter '{}' is missing", input.name);
  throw data_error("input '{}' is missing from the data{}", input.name, list_names(data.given()));
}

/// Nested lists end at the first that is empty, and `[]` serves for any array without elements.
bool is_empty_array(const array::Declaration& input, const Array& array) {
  return array.shape.size() < input.shape.size() && !array.shape.empty() && array.shape.back() == 0;
}

/// The input's array, with the right number of dimensions. Null if it is left out.
const Array* find_array(const array::Declaration& input, const ResolvedInputs& data) {
  const Array* found = data.find(input.name);
  if (found == nullptr) return nullptr;
  const Array& array = *found;
  if (!array.defect.empty()) refuse({&input, &array}, array.defect);

  const std::size_t rank = input.shape.size();
  if (array.shape.size() != rank && !is_empty_array(input, array)) {
    constexpr std::array kWanted{"a scalar", "a vector", "a matrix"};
    refuse({&input, &array}, "must be {}, but is {}",
           rank < kWanted.size() ? kWanted[rank] : fmt::format("an array with {} axes", rank),
           describe_shape(array.shape));
  }
  double count = 1;
  for (const std::size_t length : array.shape) count *= static_cast<double>(length);
  if (count != static_cast<double>(array.values.size()))
    refuse({&input, &array}, "is {}, but holds {} values", describe_shape(array.shape), array.values.size());
  return found;
}

/// Collects the values of size names from the data, and checks that their sources agree.
class SizeResolver {
 public:
  SizeResolver(const array::Interface& interface, const ResolvedInputs& data) : interface_(interface), data_(data) {}

  /// Those that the data settles.
  const SizeValues& read(const SizeValues& otherwise) {
    for (const std::string& name : interface_.size_names) read_scalar(name);
    for (const array::Declaration& input : interface_.inputs) {
      const Array* array = !input.varies() ? find_array(input, data_) : nullptr;
      if (array != nullptr && !(is_empty_array(input, *array) && array->shape.size() == 1)) read_lengths(input, *array);
    }
    for (const Grouping& grouping : data_.groupings()) {
      if (const auto name = sole_name(interface_.sizes[grouping.size]))
        values_.try_emplace(*name, grouping.labels.size());
    }
    values_.insert(otherwise.begin(), otherwise.end());
    for (const array::Declaration& input : interface_.inputs) {
      const Array* array = data_.find(input.name);
      if (array != nullptr && is_empty_array(input, *array)) read_empty_array(input);
    }
    return values_;
  }

  SizeValues run(const SizeValues& otherwise) {
    read(otherwise);
    for (const array::Declaration& input : interface_.inputs) {
      const auto is_zero = [&](ir::SizeId size) { return value_of(size) == 0; };
      if (!input.varies() && data_.find(input.name) == nullptr && std::ranges::none_of(input.shape, is_zero))
        fail_missing(input, data_);
    }
    for (const std::string& name : interface_.size_names) {
      if (!values_.contains(name)) fail_unknown(name);
    }
    for (const Grouping& grouping : data_.groupings()) check_count(grouping);
    for (const array::Requirement& requirement : interface_.requirements) {
      const Size& size = interface_.sizes[requirement.size];
      if (ir::evaluate(size, values_) >= 0) continue;
      std::string values;
      for (const std::string& name : size.names())
        values += fmt::format("{} {} = {}", values.empty() ? "" : ",", name, values_[name]);
      throw data_error("{}, with{}", requirement.failure, values);
    }
    return std::move(values_);
  }

 private:
  std::optional<std::int64_t> value_of(ir::SizeId id) const {
    const Size& size = interface_.sizes[id];
    const auto is_known = [&](const std::string& name) { return values_.contains(name); };
    return std::ranges::all_of(size.names(), is_known) ? std::optional(ir::evaluate(size, values_)) : std::nullopt;
  }

  /// Its first axis is empty that is not known to have elements.
  void read_empty_array(const array::Declaration& input) {
    const auto empty =
        std::ranges::find_if(input.shape, [&](ir::SizeId size) { return value_of(size).value_or(0) == 0; });
    if (const auto name = empty != input.shape.end() ? sole_name(interface_.sizes[*empty]) : std::nullopt)
      values_.try_emplace(*name, 0);
  }

  void check_count(const Grouping& grouping) {
    const Size& size = interface_.sizes[grouping.size];
    const std::int64_t expected = ir::evaluate(size, values_);
    if (std::cmp_equal(grouping.labels.size(), expected)) return;
    const auto name = sole_name(size);
    throw data_error("the data has {} different labels for the size {}, but needs {}{}{}", grouping.labels.size(),
                     grouping.name, expected, name ? " (" + sources_[*name] + ")" : "",
                     grouping.is_stated ? "" : "; if the rows have only some of the groups, " + how_to_state(grouping));
  }

  void read_scalar(const std::string& name) {
    const Array* found = data_.find(name);
    if (found == nullptr) return;
    const Array& array = *found;
    if (!array.defect.empty()) refuse_data(found, fmt::format("size '{}' {}", name, array.defect));
    if (!array.shape.empty() || array.values.size() != 1) return;
    const double value = array.values[0];
    if (!(value >= 0 && value <= static_cast<double>(ir::kLargestSize) && value == std::floor(value)))
      refuse_data(found, fmt::format("size '{}' is {}, but must be a whole number from 0 to 2^53", name, value));
    values_[name] = static_cast<std::int64_t>(value);
    sources_[name] = "as given in the data";
  }

  void read_lengths(const array::Declaration& input, const Array& array) {
    for (std::size_t k = 0; k < array.shape.size(); ++k) {
      const auto sole = sole_name(interface_.sizes[input.shape[k]]);
      if (!sole) continue;
      const std::string& name = *sole;
      const auto [entry, is_first] = values_.try_emplace(name, array.shape[k]);
      if (is_first) sources_[name] = fmt::format("from the {} of '{}'", unit(input, k), input.name);
      if (std::cmp_equal(array.shape[k], entry->second)) continue;
      refuse({&input, &array}, "has {} {}, but needs {} = {} ({})", array.shape[k], unit(input, k), name, entry->second,
             sources_[name]);
    }
  }

  [[noreturn]] void fail_unknown(const std::string& name) const {
    const Array* found = data_.find(name);
    if (found == nullptr)
      throw data_error("size '{0}' is not known: give '{0}' in the data, as a number or as its levels", name);
    throw data_error("size '{}' must be a whole number in the data, but is {}", name, describe_shape(found->shape));
  }

  const array::Interface& interface_;
  const ResolvedInputs& data_;
  SizeValues values_;
  std::map<std::string, std::string> sources_;
};

std::string describe_bad_index(const array::Declaration& input, const Size& into, std::int64_t extent,
                               const Array& array, std::size_t position) {
  const double value = array.values[position];
  const std::string found = fmt::format("has {} at {}", value, place_of({&input, &array}, position));
  if (value != std::floor(value)) return found + ", which is not a whole number";
  std::string hint;
  if (input.from == 1 && value == 0) hint = "; if it counts from 0, declare it `from 0`";
  if (input.from == 0 && value == static_cast<double>(extent)) hint = "; if it counts from 1, declare it `from 1`";
  const std::string size = into.is_constant() ? into.to_string() : fmt::format("{} = {}", into.to_string(), extent);
  if (extent == 0) return fmt::format("{}, which is out of range: it points into vectors of size {}", found, size);
  return fmt::format("{}, which is out of range: an index into {} from {} goes up to {}{}", found, size, input.from,
                     extent - 1 + input.from, hint);
}

}  // namespace

const Array& checked_array(const array::Interface& interface, const SizeValues& sizes, const array::Declaration& input,
                           const ResolvedInputs& data) {
  static const Array nothing(std::vector<double>{});
  const Array* found = find_array(input, data);
  const bool has_no_elements = std::ranges::any_of(
      input.shape, [&](ir::SizeId size) { return ir::evaluate(interface.sizes[size], sizes) == 0; });
  if (has_no_elements && (found == nullptr || is_empty_array(input, *found))) return nothing;
  if (found == nullptr) fail_missing(input, data);
  const Array& array = *found;
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    const Size& size = interface.sizes[input.shape[k]];
    const std::int64_t expected = ir::evaluate(size, sizes);
    if (std::cmp_equal(array.shape[k], expected)) continue;
    refuse({&input, &array}, "has {} {}, but needs {}{}", array.shape[k], unit(input, k),
           size.is_constant() ? "" : size.to_string() + " = ", expected);
  }
  return array;
}

void refuse_index(const array::Interface& interface, const SizeValues& sizes, const Given& index,
                  std::size_t position) {
  const Size& into = interface.sizes[index.input->into];
  refuse(index, describe_bad_index(*index.input, into, ir::evaluate(into, sizes), *index.array, position));
}

SizeValues resolve_sizes(const array::Interface& interface, const ResolvedInputs& data, const SizeValues& otherwise) {
  return SizeResolver(interface, data).run(otherwise);
}

SizeValues known_sizes(const array::Interface& interface, const ResolvedInputs& data) {
  return SizeResolver(interface, data).read({});
}

std::vector<double> flatten_parameters(const array::Graph& graph, const SizeValues& sizes,
                                       std::span<const Grouping> groupings, const Data& given, bool are_constrained) {
  std::vector<const array::Declaration*> parameters;
  for (std::size_t k = 0; k < graph.inputs.size(); ++k)
    if (graph.inputs[k].varies()) parameters.push_back(are_constrained ? &graph.as_declared(k) : &graph.inputs[k]);
  const ResolvedInputs point(graph, parameters, given, groupings);
  for (const auto& [name, array] : given) {
    if (!point.uses(array)) refuse_data(&array, fmt::format("'{}' is not a parameter of the program", name));
  }
  std::vector<double> flat;
  for (const array::Declaration* input : parameters) {
    const Array& array = checked_array(graph, sizes, *input, point);
    const std::size_t offset = flat.size();
    flat.insert(flat.end(), array.values.begin(), array.values.end());
    for (std::size_t at = 0; input->by_columns && !are_constrained && at < array.values.size(); ++at)
      flat[offset + at] = array.values[from_columns(array.shape, at)];
  }
  return flat;
}

std::size_t from_columns(std::span<const std::size_t> shape, std::size_t position) {
  const std::size_t rows = shape[shape.size() - 2];
  const std::size_t columns = shape.back();
  const std::size_t within = position % (rows * columns);
  return position - within + within % rows * columns + within / rows;
}

}  // namespace vecfuse::api
