#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the text of one cell stands for.
namespace vecfuse::io {

struct Number {
  double value = 0;
  char decimal_mark = 0;  ///< A point or a comma, if it has one.
  /// As in `1,234` and `1.234`, where the mark could also part thousands.
  bool is_ambiguous = false;
};

/// `TRUE` and `FALSE` are 1 and 0.
std::optional<Number> read_number(std::string_view cell);
inline bool is_number(std::string_view cell) { return read_number(cell).has_value(); }

/// The value of a number such as `1.234,5` or `1.234`, if `decimal_mark` is the one that does not part its thousands.
std::optional<double> read_grouped_number(std::string_view cell, char decimal_mark);

/// Empty, or `NA` or another way to say that there is no value.
bool is_missing(std::string_view cell);

/// `an empty cell`, or `the text "..."`.
std::string describe_cell(std::string_view cell);

std::string_view trim(std::string_view text);

/// Whether `word` is `lower_case`, with any of its letters as capitals.
bool spells(std::string_view word, std::string_view lower_case);

/// What a column's name has in common with its other spellings: `Log Radon` and `log.radon` give `log_radon`.
std::string loose_name(std::string_view name);

/// The value of `NaN`, `Inf` or `Infinity`, in any case and with any sign.
std::optional<double> non_finite(std::string_view word);

/// The start of some text from a file, as one short line of ASCII for a message.
std::string excerpt(std::string_view text, std::size_t limit = 40);

}  // namespace vecfuse::io
