#include "api/bind/bind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "api/bind/finite.hpp"
#include "io/text/cell.hpp"
#include "io/text/errors.hpp"
#include "os/memory.hpp"

namespace vecfuse::api {
namespace {

using Role = ir::Input::Role;

bool comes_from_data(const ir::Input& input) { return !input.varies() && input.role != Role::Derived; }

std::string_view unit(const ir::Input& input, std::size_t dimension) {
  if (input.role != Role::Matrix) return "elements";
  return dimension == 0 ? "rows" : "columns";
}

std::string describe_shape(const std::vector<std::size_t>& shape) {
  switch (shape.size()) {
    case 0: return "a scalar";
    case 1: return fmt::format("a vector of length {}", shape[0]);
    case 2: return fmt::format("a {} x {} matrix", shape[0], shape[1]);
    default: return fmt::format("an array with {} dimensions", shape.size());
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

[[noreturn]] void fail_missing(const ir::Input& input, const ResolvedInputs& data) {
  if (input.role == Role::Param) throw data_error("parameter '{}' is missing", input.name);
  throw data_error("input '{}' is missing from the data{}", input.name, list_names(data.given()));
}

/// `[]` serves for a matrix with no rows, and for one with no columns.
bool is_empty_matrix(const ir::Input& input, const Array& array) {
  return input.role == Role::Matrix && array.shape == std::vector<std::size_t>{0};
}

/// The input's array, with the right number of dimensions. Null if it is left out.
const Array* find_array(const ir::Input& input, const ResolvedInputs& data) {
  const Array* found = data.find(input.name);
  if (found == nullptr) return nullptr;
  const Array& array = *found;
  if (!array.defect.empty()) refuse({&input, &array}, array.defect);

  const std::size_t rank = dimensions(input).size();
  if (array.shape.size() != rank && !is_empty_matrix(input, array)) {
    constexpr std::array kWanted{"a scalar", "a vector", "a matrix"};
    refuse({&input, &array}, "must be {}, but is {}", kWanted[rank], describe_shape(array.shape));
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
  SizeResolver(const ir::Signature& signature, const ResolvedInputs& data) : signature_(signature), data_(data) {}

  /// Those that the data settles.
  const SizeValues& read(const SizeValues& otherwise) {
    for (const std::string& name : signature_.size_names) read_scalar(name);
    for (const ir::Input& input : signature_.inputs) {
      const Array* array = comes_from_data(input) ? find_array(input, data_) : nullptr;
      if (array != nullptr && !is_empty_matrix(input, *array)) read_lengths(input, *array);
    }
    for (const Grouping& grouping : data_.groupings()) {
      if (const auto name = sole_name(signature_.sizes[grouping.size]))
        values_.try_emplace(*name, grouping.labels.size());
    }
    values_.insert(otherwise.begin(), otherwise.end());
    for (const ir::Input& input : signature_.inputs) {
      const Array* array = data_.find(input.name);
      if (array != nullptr && is_empty_matrix(input, *array)) read_empty_matrix(input);
    }
    return values_;
  }

  SizeValues run(const SizeValues& otherwise) {
    read(otherwise);
    for (const ir::Input& input : signature_.inputs) {
      const auto is_zero = [&](ir::SizeId size) { return value_of(size) == 0; };
      if (comes_from_data(input) && data_.find(input.name) == nullptr &&
          std::ranges::none_of(dimensions(input), is_zero))
        fail_missing(input, data_);
    }
    for (const std::string& name : signature_.size_names) {
      if (!values_.contains(name)) fail_unknown(name);
    }
    for (const Grouping& grouping : data_.groupings()) check_count(grouping);
    for (const ir::Requirement& requirement : signature_.requirements) {
      const Size& size = signature_.sizes[requirement.size];
      if (ir::evaluate(size, values_) >= 0) continue;
      std::string values;
      for (const auto& term : size.terms()) {
        values += fmt::format("{} {} = {}", values.empty() ? "" : ",", term.first, values_[term.first]);
      }
      throw data_error("{}, with{}", requirement.failure, values);
    }
    return std::move(values_);
  }

 private:
  std::optional<std::int64_t> value_of(ir::SizeId id) const {
    const Size& size = signature_.sizes[id];
    const auto is_known = [&](const Size::Term& term) { return values_.contains(term.first); };
    return std::ranges::all_of(size.terms(), is_known) ? std::optional(ir::evaluate(size, values_)) : std::nullopt;
  }

  /// It has no rows, unless it is known to have some.
  void read_empty_matrix(const ir::Input& input) {
    const ir::SizeId size = value_of(input.size).value_or(0) == 0 ? input.size : input.extent;
    if (const auto name = sole_name(signature_.sizes[size])) values_.try_emplace(*name, 0);
  }

  void check_count(const Grouping& grouping) {
    const Size& size = signature_.sizes[grouping.size];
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

  void read_lengths(const ir::Input& input, const Array& array) {
    for (std::size_t k = 0; k < array.shape.size(); ++k) {
      const auto sole = sole_name(signature_.sizes[dimensions(input)[k]]);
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

  const ir::Signature& signature_;
  const ResolvedInputs& data_;
  SizeValues values_;
  std::map<std::string, std::string> sources_;
};

std::string describe_bad_index(const ir::Input& input, const Size& into, std::int64_t extent, const Array& array,
                               std::size_t position) {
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

std::shared_ptr<ir::Block> copy_index(const ir::Signature& signature, const SizeValues& sizes, const Given& index) {
  const Size& into = signature.sizes[index.input->extent];
  const std::int64_t extent = ir::evaluate(into, sizes);
  if (extent > std::numeric_limits<ir::BoundIndex>::max()) {
    refuse(index, "points into {} = {} elements, but the limit for an index is {}", into.to_string(), extent,
           std::numeric_limits<ir::BoundIndex>::max());
  }
  const std::vector<double>& values = index.array->values;
  auto block = std::make_shared<ir::Block>(values.size(), sizeof(ir::BoundIndex));
  const std::size_t good = write_index(values, index.input->from, extent, block->data<ir::BoundIndex>());
  if (good < values.size()) refuse_index(signature, sizes, index, good);
  return block;
}

/// A vector is a matrix of one column. Each piece is looked at for infinities while it is in the cache.
std::shared_ptr<ir::Block> copy_numbers(const Array& array, std::int64_t columns, bool& is_finite) {
  const std::span<const double> numbers = array.values;
  const bool is_matrix = array.shape.size() == 2;
  constexpr std::size_t kPieceNumbers = 2048;
  const auto panel = static_cast<std::size_t>(ir::kPanelRows * std::max<std::int64_t>(columns, 1));
  const std::size_t piece = (kPieceNumbers / panel + 1) * panel;
  auto block = std::make_shared<ir::Block>(is_matrix ? (numbers.size() + panel - 1) / panel * panel : numbers.size());
  for (std::size_t at = 0; at < numbers.size(); at += piece) {
    const std::span part = numbers.subspan(at, std::min(piece, numbers.size() - at));
    write_matrix(part, columns, block->data() + at);
    is_finite = is_finite && all_finite(part);
  }
  return block;
}

}  // namespace

const Array& checked_array(const ir::Signature& signature, const SizeValues& sizes, const ir::Input& input,
                           const ResolvedInputs& data) {
  static const Array nothing(std::vector<double>{});
  const Array* found = find_array(input, data);
  const bool has_no_elements = std::ranges::any_of(
      dimensions(input), [&](ir::SizeId size) { return ir::evaluate(signature.sizes[size], sizes) == 0; });
  if (has_no_elements && (found == nullptr || is_empty_matrix(input, *found))) return nothing;
  if (found == nullptr) fail_missing(input, data);
  const Array& array = *found;
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    const Size& size = signature.sizes[dimensions(input)[k]];
    const std::int64_t expected = ir::evaluate(size, sizes);
    if (std::cmp_equal(array.shape[k], expected)) continue;
    refuse({&input, &array}, "has {} {}, but needs {}{}", array.shape[k], unit(input, k),
           size.is_constant() ? "" : size.to_string() + " = ", expected);
  }
  return array;
}

std::size_t write_index(std::span<const double> values, int from, std::int64_t extent, ir::BoundIndex* entries) {
  const double low = from;
  const auto high = static_cast<double>(extent + from);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const double value = values[at];
    if (!(value >= low && value < high)) return at;
    const auto whole = static_cast<ir::BoundIndex>(value);
    if (whole != value) return at;
    entries[at] = whole - from;
  }
  return values.size();
}

void refuse_index(const ir::Signature& signature, const SizeValues& sizes, const Given& index, std::size_t position) {
  const Size& into = signature.sizes[index.input->extent];
  refuse(index, describe_bad_index(*index.input, into, ir::evaluate(into, sizes), *index.array, position));
}

void write_matrix(std::span<const double> row_major, std::int64_t columns, double* panels) {
  if (columns == 1) return static_cast<void>(std::ranges::copy(row_major, panels));
  // So many rows of a column fill a cache line.
  constexpr std::int64_t kRows = ir::Block::kLineDoubles;
  const std::int64_t rows = columns == 0 ? 0 : std::ssize(row_major) / columns;
  for (std::int64_t first = 0; first < rows; first += kRows) {
    const double* from = row_major.data() + first * columns;
    double* to = panels + ir::matrix_offset(first, 0, columns);
    const auto copy = [&](auto count) {
      for (std::int64_t column = 0; column < columns; ++column) {
        for (std::int64_t row = 0; row < count; ++row) to[column * ir::kPanelRows + row] = from[row * columns + column];
      }
    };
    rows - first >= kRows ? copy(std::integral_constant<std::int64_t, kRows>()) : copy(rows - first);
  }
}

SizeValues resolve_sizes(const ir::Signature& signature, const ResolvedInputs& data, const SizeValues& otherwise) {
  return SizeResolver(signature, data).run(otherwise);
}

SizeValues known_sizes(const ir::Signature& signature, const ResolvedInputs& data) {
  return SizeResolver(signature, data).read({});
}

CopiedInputs copy_inputs(const ir::Signature& signature, const SizeValues& sizes, const ResolvedInputs& data) {
  std::size_t bytes = 0;
  for (const ir::Input& input : signature.inputs) {
    if (!comes_from_data(input)) continue;
    bytes += checked_array(signature, sizes, input, data).values.size() *
             (input.role == Role::Index ? sizeof(ir::BoundIndex) : sizeof(double));
  }
  os::require_memory(static_cast<double>(bytes), [] { return "the model's copy of the data"; });

  CopiedInputs copied{Inputs(signature.inputs.size()), {}};
  for (std::size_t k = 0; k < signature.inputs.size(); ++k) {
    const ir::Input& input = signature.inputs[k];
    if (!comes_from_data(input)) continue;
    const Array& array = checked_array(signature, sizes, input, data);
    bool is_finite = true;
    copied.inputs[k] = input.role == Role::Index
                           ? copy_index(signature, sizes, {&input, &array})
                           : copy_numbers(array, ir::evaluate(signature.sizes[input.extent], sizes), is_finite);
    if (!is_finite) copied.not_finite.insert(k);
  }
  return copied;
}

std::vector<double> flatten_parameters(const ir::Signature& signature, const SizeValues& sizes,
                                       std::span<const Grouping> groupings, const Data& given) {
  std::vector<const ir::Input*> parameters;
  for (const ir::Input& input : signature.inputs)
    if (input.role == Role::Param) parameters.push_back(&input);
  const ResolvedInputs point(signature, parameters, given, groupings);
  for (const auto& [name, array] : given) {
    if (!point.uses(array)) refuse_data(&array, fmt::format("'{}' is not a parameter of the program", name));
  }
  std::vector<double> flat;
  for (const ir::Input* input : parameters) {
    const Array& array = checked_array(signature, sizes, *input, point);
    flat.insert(flat.end(), array.values.begin(), array.values.end());
  }
  return flat;
}

}  // namespace vecfuse::api
