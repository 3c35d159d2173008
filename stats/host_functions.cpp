// Registering the host's functions, whose names must stay clear of the library's.

#include <fmt/format.h>

#include <algorithm>

#include "ir/array/host.hpp"
#include "ir/vector/host_function.hpp"
#include "stats/array_functions.hpp"

namespace vecfuse {
namespace {

bool is_name(std::string_view word) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  const auto fits = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return !word.empty() && is_letter(word.front()) && std::ranges::all_of(word, fits);
}

bool is_taken(std::string_view name) {
  return name == "scan" || name == "ode" || name == "None" ||
         std::ranges::count(stats::all_functions(), name, &array::Function::name) > 0;
}

}  // namespace

void register_function(const std::string& name, HostFunction function) {
  const auto refuse = [&](std::string_view why) {
    throw Error(Error::Kind::Usage, fmt::format("'{}' cannot be registered: {}", name, why));
  };
  if (!is_name(name)) refuse("a name is made of ASCII letters, digits and '_', and does not start with a digit");
  if (is_taken(name)) refuse("the language has that name already");
  if (!function.value) refuse("it has no function for its value");
  if (function.arity < 1 || function.arity > kMostHostArguments)
    refuse(fmt::format("it takes {} arguments, but must take from 1 to {}", function.arity, kMostHostArguments));
  array::exchange_host_function(
      name, std::make_shared<const ir::RegisteredFunction>(ir::RegisteredFunction{name, std::move(function)}));
}

bool unregister_function(std::string_view name) { return array::exchange_host_function(name, nullptr) != nullptr; }

}  // namespace vecfuse
