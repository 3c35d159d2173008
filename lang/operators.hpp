#pragma once

#include <optional>

#include "lang/lexer.hpp"
#include "lang/scope.hpp"

namespace vecfuse::lang {

/// From loosest to tightest. Nothing binds across an open bracket.
enum class Precedence { Bracket, Or, And, Not, Comparison, Sum, Product, Negation, Power };

/// Empty if the token is no such operator.
std::optional<Precedence> prefix_precedence(const Token& token);
std::optional<Precedence> infix_precedence(const Token& token);

Operand apply_prefix(const Token& op, const Operand& operand);
Operand apply_infix(const Token& op, const Operand& left, const Operand& right);

}  // namespace vecfuse::lang
