// Calls of the library's functions.

#include <algorithm>
#include <vector>

#include "ir/array/host.hpp"
#include "lang/grammar.hpp"
#include "lang/hints.hpp"
#include "stats/array_functions.hpp"

namespace vecfuse::lang {
namespace {

std::vector<int> parse_axis_numbers(Lexer& lexer) {
  if (!lexer.peek().is("(") && !lexer.peek().is("[")) return {parse_axis_number(lexer)};
  const Token open = lexer.take();
  std::vector<int> numbers;
  do numbers.push_back(parse_axis_number(lexer));
  while (lexer.accept(","));
  lexer.close(open, "',' or ");
  return numbers;
}

bool parse_truth(Lexer& lexer) {
  if (lexer.accept("true") || lexer.accept("True") || lexer.accept("1")) return true;
  if (lexer.accept("false") || lexer.accept("False") || lexer.accept("0")) return false;
  throw lexer.unexpected("true or false");
}

}  // namespace

int parse_axis_number(Lexer& lexer) {
  constexpr std::int64_t kFarOut = 1'000'000;
  const bool is_negative = lexer.accept("-");
  if (!lexer.peek().is_number()) throw lexer.unexpected("the number of an axis");
  const auto number = static_cast<int>(std::min(integer_of(lexer.take()), kFarOut));
  return is_negative ? -number : number;
}

bool is_function(std::string_view name) {
  return std::ranges::count(stats::all_functions(), name, &array::Function::name) > 0 ||
         array::find_host_function(name) != nullptr;
}

void require_function(const Token& name, const Scope& scope) {
  if (scope.find_function(name.text) != nullptr || is_function(name.text) || is_recurrence(name, scope)) return;
  const std::vector<std::string> of_host = array::host_function_names();
  std::vector<std::string_view> names(of_host.begin(), of_host.end());
  for (const array::Function* function : stats::all_functions())
    if (!function->is_operator) names.push_back(function->name);
  throw Fault(name.place, "unknown function " + quote(name.text) + function_hint(name.text, names));
}

bool starts_keyword(Lexer lexer) { return lexer.take().is_name() && lexer.peek().is("="); }

Axis parse_keywords(Lexer& lexer) {
  const Place place = lexer.peek().place;
  std::optional<std::vector<int>> numbers;
  std::optional<bool> keeps;
  do {
    if (!numbers && lexer.accept("axis")) {
      lexer.expect("=", "after 'axis'");
      numbers = parse_axis_numbers(lexer);
    } else if (!keeps && lexer.accept("keepdims")) {
      lexer.expect("=", "after 'keepdims'");
      keeps = parse_truth(lexer);
    } else {
      throw Fault(lexer.peek().place, "only 'axis' and 'keepdims' are given by name, once each and after the rest");
    }
  } while (lexer.accept(","));
  if (!numbers) throw Fault(place, "'keepdims' needs an axis");
  return Axis(*numbers, keeps.value_or(false));
}

}  // namespace vecfuse::lang
