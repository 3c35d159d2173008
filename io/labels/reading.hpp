#pragma once

#include <string>
#include <string_view>

#include "io/labels/labels.hpp"
#include "vecfuse/data.hpp"

// What the JSON and CSV readers share.
namespace vecfuse::io {

/// Of columns in a CSV file, and of names in a JSON file. Each costs a few hundred bytes, however short it is.
inline constexpr std::size_t kMostNames = 500'000;
inline constexpr std::string_view kTooManyNames = "the limit is 500000 columns or names in one file";

/// An empty vector, to be filled from `origin`.
Array empty_array(const std::string& origin);

/// Whether it comes from a CSV file.
bool is_column(const Array& array);

/// Null unless it has text.
const Labels* labels_of(const Array& array);
/// Null unless it is given by label along that axis.
const Labels* keys_of(const Array& array, std::size_t axis = 0);
/// Says which group each entry along an axis is for. There must be a label for each.
void set_keys(Array& array, std::size_t axis, const std::vector<std::string>& labels);

/// Whether two arrays hold the same numbers or the same labels.
bool same_values(const Array& a, const Array& b);

/// If the name is taken by other values, that becomes its defect.
void add(Data& data, const std::string& name, Array array);

}  // namespace vecfuse::io
