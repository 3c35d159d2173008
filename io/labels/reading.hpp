#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/labels/labels.hpp"
#include "vecfuse/data.hpp"

// What the JSON and CSV readers share.
namespace vecfuse::io {

/// Of columns in a CSV file, and of names in a JSON file. Each costs a few hundred bytes, however short it is.
inline constexpr std::size_t kMostNames = 500'000;
inline constexpr std::string_view kTooManyNames = "the limit is 500000 columns or names in one file";

/// as_utf8, which also throws Error for binary content.
std::string_view plain_text(std::string_view bytes, std::string& storage, const std::string& origin);

std::string_view trim(std::string_view text);

/// Whether `word` is `lower_case`, with any of its letters as capitals.
bool spells(std::string_view word, std::string_view lower_case);

/// What a column's name has in common with its other spellings: `Log Radon` and `log.radon` give `log_radon`.
std::string loose_name(std::string_view name);

/// The value of `NaN`, `Inf` or `Infinity`, in any case and with any sign.
std::optional<double> non_finite(std::string_view word);

/// The start of some text from a file, as one short line of ASCII for a message.
std::string excerpt(std::string_view text, std::size_t limit = 40);

/// An empty vector, to be filled from `origin`.
Array empty_array(const std::string& origin);

/// Whether it comes from a CSV file.
bool is_column(const Array& array);

/// Null unless it has text.
const Labels* labels_of(const Array& array);
/// Null unless it is given by label.
const Labels* keys_of(const Array& array);

/// Whether two arrays hold the same numbers or the same labels.
bool same_values(const Array& a, const Array& b);

/// If the name is taken by other values, that becomes its defect.
void add(Data& data, const std::string& name, Array array);

}  // namespace vecfuse::io
