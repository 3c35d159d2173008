#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "lang/lexer.hpp"

// Guesses at what was meant, for the messages about a program that is refused.
namespace vecfuse::lang {

/// Whether `typed` is `meant` with one slip of the fingers. It is far stricter than nearness, since mathematics names
/// other things by a letter at either end (`acos`, `sinh`), by a digit (`log2`) or by one letter in three (`cov`).
bool is_slip(std::string_view typed, std::string_view meant);

/// `; did you mean 'sigma'?` for the candidate nearest to `word`, or nothing if none is near enough to be a slip.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// The same ending, for a known answer.
std::string did_you_mean(std::string_view answer);
/// For answers that are equally likely, or nothing if there is none.
std::string did_you_mean_any(const std::set<std::string_view>& answers);

/// The end of the message about an unknown function, or nothing. People take a hint on trust, so it names one of
/// `functions` only if `name` is another tool's name for it, or a slip of the fingers.
std::string function_hint(std::string_view name, std::span<const std::string_view> functions);

/// If a statement that was refused is written as in Stan, the fault that shows our spelling of it. No word is reserved
/// for this. `lexer` stands at the statement's start.
std::optional<Fault> stan_hint(Lexer lexer);

}  // namespace vecfuse::lang
