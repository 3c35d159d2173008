#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "lang/grammar.hpp"
#include "lang/hints.hpp"

namespace vecfuse::lang {
namespace {

bool is_among(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token.text) != words.end();
}

/// `y ~ normal(0, 1)` as a sum of the density, in the user's own words if they are plain enough.
std::string as_density(const Token& first, const Token& tilde, Lexer rest) {
  const Token family = rest.take();
  const Token open = rest.take();
  Token last = open;
  while (!rest.peek().ends_line() && !is_among(rest.peek(), {";", "//"})) last = rest.take();
  for (const std::string_view ending : {"_lpdf", "_lpmf"}) {
    const std::string density = fmt::format("{}{}", family.text, ending);
    if (!is_function(density) || !open.is("(") || !last.is(")") || last.place.line != first.place.line) continue;
    std::string_view outcome(first.text.data(), tilde.text.data());
    outcome = outcome.substr(0, outcome.find_last_not_of(" \t") + 1);
    return fmt::format("sum({}({}, {}))", density, outcome, std::string_view(open.text.data() + 1, last.text.data()));
  }
  return "sum(normal_lpdf(y, mu, sigma))";
}

/// What the first two tokens give away.
std::string_view hint_for_opening(const Token& first, const Token& second) {
  if (second.is("=")) return {};
  if (first.is("for"))
    return "there are no loops; an operation takes whole vectors, as in 'mu = a[g] + b * x' and "
           "'sum(normal_lpdf(y, mu, sigma))'";
  if (first.is("if")) return "there is no 'if'; write 'select(condition, a, b)'";
  if (is_among(first, {"real", "int", "vector", "row_vector", "matrix", "array"}))
    return "there are no types; a line starts with data, index, param, output or 'name =', as in 'param mu, beta[K]'";
  if (is_among(first, {"transformed", "generated"}) || second.is("{"))
    return "there are no blocks; a line starts with data, index, param, output or 'name =', as in 'data y[N]'";
  return {};
}

}  // namespace

std::optional<Fault> stan_hint(Lexer lexer) {
  const Token first = lexer.take();
  const Token second = lexer.peek();
  const std::string_view opening = hint_for_opening(first, second);
  if (first.is("for") && !opening.empty()) return Fault(first.place, std::string(opening));

  for (Token before = first; !lexer.peek().ends_line() && !second.is("=");) {
    const Token token = lexer.take();
    if (token.is("~") && !first.is("output"))
      return Fault(token.place, "there is no '~'; add the log density to the objective, as in " +
                                    quote("output lp = " + as_density(first, token, lexer)));
    if (!lexer.peek().is("=")) {
      before = token;
    } else if (token.is("+")) {
      return Fault(
          token.place,
          "there is no '+='; give each term a name and add them up once, as in 'output lp = prior + likelihood'");
    } else if (before.is("<") && is_among(token, {"lower", "upper", "offset", "multiplier"})) {
      return Fault(before.place,
                   "there are no bounds, and data needs none; for a positive parameter write 'param log_sigma' and "
                   "'sigma = exp(log_sigma)', and add the log Jacobian, 'log_sigma', to the objective");
    }
  }
  return opening.empty() ? std::nullopt : std::optional(Fault(first.place, std::string(opening)));
}

}  // namespace vecfuse::lang
