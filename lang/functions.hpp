#pragma once

#include <span>
#include <string_view>

#include "lang/lexer.hpp"
#include "lang/scope.hpp"

namespace vecfuse::lang {

bool is_function(std::string_view name);
void require_function(const Token& name);

/// The function or operator must exist. Checks the number and kinds of the arguments.
Value call(const Token& name, std::span<const Operand> arguments);
Fault wrong_arguments(const Token& name, std::size_t count);

}  // namespace vecfuse::lang
