#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "lang/lexer.hpp"
#include "lang/scope.hpp"

// The parts of the parser below statements: expressions, sizes, operators and calls. Each throws Fault.
namespace vecfuse::lang {

/// Builds the expression that comes next, and stops at the first token that cannot continue it.
Value parse_expression(Lexer& lexer, Scope& scope);

/// A size in a declaration, which introduces the names that are new.
Size parse_size(Lexer& lexer, Scope& scope);

/// A position in a vector of size `length`: a size made of known names, or a negative literal, from the end.
Size parse_position(Lexer& lexer, Scope& scope, const Size& length);

/// From loosest to tightest. Nothing binds across an open bracket.
enum class Precedence { Bracket, Or, And, Not, Comparison, Sum, Product, Negation, Power };

/// Empty if the token is no such operator.
std::optional<Precedence> prefix_precedence(const Token& token);
std::optional<Precedence> infix_precedence(const Token& token);

Operand apply_prefix(const Token& op, const Operand& operand);
Operand apply_infix(const Token& op, const Operand& left, const Operand& right);

bool is_function(std::string_view name);
void require_function(const Token& name);

/// The function or operator must exist. Checks the number and kinds of the arguments.
Value call(const Token& name, std::span<const Operand> arguments);
Fault wrong_arguments(const Token& name, std::size_t count);

}  // namespace vecfuse::lang
