#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "io/text/cell.hpp"
#include "lang/grammar.hpp"
#include "lang/hints.hpp"

namespace vecfuse::lang {
namespace {

bool is_among(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token.text) != words.end();
}

/// For `y ~ normal(0, 1)`: a sum of the density, in the user's own words if they are plain enough.
std::string hint_for_tilde(const Token& first, const Token& tilde, Lexer rest) {
  const Token family = rest.take();
  const Token open = rest.take();
  Token last = open;
  while (!rest.peek().ends_line() && !is_among(rest.peek(), {";", "//"})) last = rest.take();
  const std::string_view outcome = io::trim({first.text.begin(), tilde.text.begin()});
  const bool is_plain = open.is("(") && last.is(")") && last.place.line == first.place.line &&
                        outcome.find('=') == std::string_view::npos;
  const std::string arguments =
      is_plain ? fmt::format("{}, {}", outcome, std::string_view(open.text.end(), last.text.begin())) : "y, ...";
  const std::string lead = "there is no '~'; add the log density to the objective, as in ";
  for (const std::string_view ending : {"_lpdf", "_lpmf"}) {
    if (const std::string density = fmt::format("{}{}", family.text, ending); is_function(density))
      return lead + quote(fmt::format("output lp = sum({}({}))", density, arguments));
  }
  const std::string example = lead + "'output lp = sum(normal_lpdf(y, mu, sigma))'";
  return family.is_name() ? fmt::format("{}; {} is not built in, so write out its formula", example, quote(family.text))
                          : example;
}

/// For `<lower=0>` and its kin. `rest` stands after the first such word.
std::string hint_for_bounds(bool is_data, const Token& word, Lexer rest) {
  if (is_data) return "data needs no bounds; write 'data y[N]', or for groups 'index g[N] into J from 1'";
  bool has_both = false;
  while (!rest.peek().ends_line() && !rest.peek().is(">")) has_both |= is_among(rest.take(), {"lower", "upper"});
  return fmt::format("bounds follow the word 'param', as in 'param({}) x[N]'",
                     has_both ? "lower=0, upper=1" : fmt::format("{}=0", word.text));
}

/// What the first two tokens give away.
std::string_view hint_for_opening(const Token& first, const Token& second) {
  if (second.is("=")) return {};
  if (is_among(first, {"for", "while"}))
    return "there are no loops; an operation takes whole vectors, as in 'mu = a[g] + b * x' and "
           "'sum(normal_lpdf(y, mu, sigma))'";
  if (first.is("if")) return "there is no 'if'; write 'select(condition, a, b)'";
  if (is_among(first, {"simplex", "ordered", "positive_ordered", "unit_vector", "cholesky_factor_corr", "corr_matrix",
                       "cov_matrix", "cholesky_factor_cov"}))
    return "a constraint follows the word 'param', as in 'param(simplex) theta[K]'";
  if (first.is("def")) return "a function is written as in 'function square(x) = x * x'";
  if (is_among(first, {"real", "int", "vector", "row_vector", "matrix", "array"}))
    return "there are no types; a line starts with data, index, param, output or 'name =', as in 'param mu, beta[K]'";
  if (second.is("{") || is_among(first, {"transformed", "generated"}) ||
      (second.ends_line() && is_among(first, {"data", "parameters", "model", "functions"})))
    return "there are no blocks; a line starts with data, index, param, output or 'name =', as in 'data y[N]'";
  return {};
}

}  // namespace

std::optional<Fault> stan_hint(Lexer lexer) {
  const Token first = lexer.take();
  const std::string_view opening = hint_for_opening(first, lexer.peek());
  bool is_data = is_among(first, {"data", "index", "int"});
  bool assigns = false;
  for (Token before = first; !lexer.peek().ends_line() && !is_among(first, {"for", "while"});) {
    const Token token = lexer.take();
    is_data |= token.is("int");
    assigns |= token.is("=") && before.is_name();
    if (token.is("~") && (before.is_name() || before.is_number() || is_among(before, {")", "]"})))
      return Fault(token.place, "{}", hint_for_tilde(first, token, lexer));
    if (token.is("+") && lexer.peek().is("=") && !assigns)
      return Fault(token.place,
                   "there is no '+='; name each term and add them up once, as in "
                   "'output lp = prior + sum(normal_lpdf(y, mu, sigma))'");
    if (before.is("<") && is_among(token, {"lower", "upper"}) && lexer.peek().is("=") && !assigns)
      return Fault(before.place, "{}", hint_for_bounds(is_data, token, lexer));
    before = token;
  }
  return opening.empty() ? std::nullopt : std::optional(Fault(first.place, "{}", opening));
}

}  // namespace vecfuse::lang
