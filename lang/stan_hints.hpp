#pragma once

#include <optional>

#include "lang/lexer.hpp"

namespace vecfuse::lang {

/// If a statement that was refused is written as in Stan, the fault that shows our spelling of it. No word is reserved
/// for this. `lexer` stands at the statement's start.
std::optional<Fault> stan_hint(Lexer lexer);

}  // namespace vecfuse::lang
