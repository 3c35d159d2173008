#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "vecfuse/data.hpp"

// What the JSON and CSV readers share.
namespace vecfuse::io {

/// The text without its byte-order mark. Throws Error for UTF-16 and for binary content.
std::string_view plain_text(std::string_view text, const std::string& origin);

std::string_view trim(std::string_view text);

/// Whether `word` is `lower_case`, with any of its letters as capitals.
bool spells(std::string_view word, std::string_view lower_case);

/// The value of `NaN`, `Inf` or `Infinity`, in any case and with any sign.
std::optional<double> non_finite(std::string_view word);

/// The start of some text from a file, as one short line of ASCII for a message.
std::string excerpt(std::string_view text, std::size_t limit = 40);

/// An empty vector, to be filled from `origin`.
Array empty_array(const std::string& origin);

/// If the name is taken by other values, that becomes its defect.
void add(Data& data, const std::string& name, Array array);

}  // namespace vecfuse::io
