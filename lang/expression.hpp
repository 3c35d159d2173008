#pragma once

#include "lang/lexer.hpp"
#include "lang/scope.hpp"

namespace vecfuse::lang {

/// Builds the expression that comes next, and stops at the first token that cannot continue it.
Value parse_expression(Lexer& lexer, Scope& scope);

}  // namespace vecfuse::lang
