#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lang/lexer.hpp"
#include "lang/scope.hpp"

// The parts of the parser below statements: expressions, subscripts, sizes and functions. Each throws Fault.
namespace vecfuse::lang {

/// Builds the expression that comes next, and stops at the first token that cannot continue it.
Value parse_expression(Lexer& lexer, Scope& scope);
/// Expressions parted by commas, or one call with several results. They must end their line.
std::vector<Value> parse_values(Lexer& lexer, Scope& scope);

/// From the `[` on.
Value parse_subscript(Lexer& lexer, Scope& scope, Value array);

/// A size in a declaration, which introduces the names that are new.
Size parse_size(Lexer& lexer, Scope& scope);
/// A size made of known names.
Size parse_position(Lexer& lexer, Scope& scope);
std::int64_t integer_of(const Token& token);

/// From loosest to tightest. Nothing binds across an open bracket.
enum class Precedence { Bracket, Or, And, Not, Comparison, Sum, Product, Negation, Power };

/// Empty if the token is no such operator.
std::optional<Precedence> prefix_precedence(const Token& token);
std::optional<Precedence> infix_precedence(const Token& token);

/// In the library.
bool is_function(std::string_view name);
void require_function(const Token& name, const Scope& scope);
/// Whether the token starts `axis=` or `keepdims=`.
bool starts_keyword(Lexer lexer);
/// Those two, up to the bracket that closes the call.
Axis parse_keywords(Lexer& lexer);

int parse_axis_number(Lexer& lexer);

/// Whether the name is `scan` or `ode`, and the text has no function of its own by it.
bool is_recurrence(const Token& name, const Scope& scope);
/// From the `(` on. Gives the results.
std::vector<Value> parse_recurrence(Lexer& lexer, Scope& scope, const Token& name);

/// Such as `2 values`.
std::string count_of(std::size_t count, std::string_view noun);
/// From after the word `function`, to the end of its last line.
void parse_function(Lexer& lexer, Scope& scope);
/// Its results.
std::vector<Value> call_function(const UserFunction& function, const Token& call, std::span<const Value> arguments,
                                 Scope& scope);
/// `a = ...` or `a, b = ...`, from after the first name.
void parse_assignment(Lexer& lexer, Scope& scope, const Token& first);

}  // namespace vecfuse::lang
