#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/labels/labels.hpp"
#include "io/text/errors.hpp"
#include "ir/array/interface.hpp"
#include "vecfuse/data.hpp"

// What the checks of a user's arrays share.
namespace vecfuse::api {

/// The groups of a size that has labels.
struct Grouping {
  ir::SizeId size;
  std::string name;                   ///< Of the size, as a program writes it.
  std::vector<std::string> labels{};  ///< In the order of the elements.
  bool is_stated = false;             ///< If not, the labels are sorted, and nothing may depend on their order.
};

/// Null if the size has no labels.
const Grouping* find_grouping(std::span<const Grouping> groupings, ir::SizeId size);

/// An input with the user's array for it.
struct Given {
  const array::Declaration* input;
  const Array* array;
};

/// Throws an Error that names the array's file, if there is an array and it has one.
[[noreturn]] void refuse_data(const Array* array, const std::string& message);

/// `g[0] (row 2, column 1)`.
std::string place_of(const Given& given, std::size_t position);

/// Throws an Error that names the array's file and the input, and goes on with `fault`.
[[noreturn]] void refuse(const Given& given, const std::string& fault);
template <class... Args>
[[noreturn]] void refuse(const Given& given, fmt::format_string<Args...> fault, Args&&... args) {
  refuse(given, fmt::format(fault, std::forward<Args>(args)...));
}

/// The name, if the size is just that.
std::optional<std::string> sole_name(const Size& size);

/// Null unless the array has labels in place of numbers.
const io::Labels* text_of(const Array& array);

/// Along an axis, whether it has numbers or labels.
std::size_t length_of(const Array& array, std::size_t axis);

/// The label of each row.
std::vector<std::string_view> rows_of(const io::Labels& labels);

std::vector<std::string_view> views_of(std::span<const std::string> labels);

/// The first few labels in quotes, each followed by `after`.
std::string list_labels(std::span<const std::string> labels, std::string_view after = "");

/// Advice that shows what to write.
std::string how_to_state(const Grouping& grouping);

}  // namespace vecfuse::api
