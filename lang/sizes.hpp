#pragma once

#include "lang/lexer.hpp"
#include "lang/scope.hpp"

namespace vecfuse::lang {

/// A size in a declaration, which introduces the names that are new.
Size parse_size(Lexer& lexer, Scope& scope);

/// A position in a vector of size `length`: a size made of known names, or a negative literal, from the end.
Size parse_position(Lexer& lexer, Scope& scope, const Size& length);

}  // namespace vecfuse::lang
