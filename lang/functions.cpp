#include "lang/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "lang/function_hints.hpp"
#include "vecfuse/densities.hpp"

namespace vecfuse::lang {
namespace {

using Arguments = std::span<const Operand>;

template <Value (*F)(Value)>
Value unary(Arguments a) {
  return F(a[0].value());
}
template <Value (*F)(Value, Value)>
Value binary(Arguments a) {
  return F(a[0].value(), a[1].value());
}
template <Value (*F)(Value, Value, Value)>
Value ternary(Arguments a) {
  return F(a[0].value(), a[1].value(), a[2].value());
}
template <Value (*F)(Value, Value, Value, Value)>
Value quaternary(Arguments a) {
  return F(a[0].value(), a[1].value(), a[2].value(), a[3].value());
}

Value call_scatter_add(Arguments arguments) {
  const Value values = arguments[0].value();
  const auto* index = std::get_if<Index>(&arguments[1].meaning);
  if (index == nullptr)
    throw Fault(arguments[1].token.place, "the second argument of scatter_add must be declared with 'index'");
  return scatter_add(values, *index);
}

Value call_concat(Arguments arguments) {
  std::vector<Value> parts;
  for (const Operand& argument : arguments) parts.push_back(argument.value());
  return concat(parts);
}

struct Function {
  std::string_view name;
  std::string_view parameters;  ///< As messages show them. A final `...` stands for any number more.
  Value (*apply)(Arguments);

  bool takes(std::size_t count) const {
    const auto commas = static_cast<std::size_t>(std::ranges::count(parameters, ','));
    return parameters.ends_with("...") ? count >= commas : count == commas + 1;
  }
};

constexpr std::array kFunctions{
    Function{"abs", "x", unary<abs>},
    Function{"sqrt", "x", unary<sqrt>},
    Function{"exp", "x", unary<exp>},
    Function{"expm1", "x", unary<expm1>},
    Function{"log", "x", unary<log>},
    Function{"log1p", "x", unary<log1p>},
    Function{"sin", "x", unary<sin>},
    Function{"cos", "x", unary<cos>},
    Function{"tan", "x", unary<tan>},
    Function{"atan", "x", unary<atan>},
    Function{"tanh", "x", unary<tanh>},
    Function{"erf", "x", unary<erf>},
    Function{"erfc", "x", unary<erfc>},
    Function{"lgamma", "x", unary<lgamma>},
    Function{"digamma", "x", unary<digamma>},
    Function{"logistic", "x", unary<logistic>},
    Function{"softplus", "x", unary<softplus>},
    Function{"logit", "x", unary<logit>},
    Function{"log1mexp", "x", unary<log1mexp>},
    Function{"sum", "v", unary<sum>},
    Function{"mean", "v", unary<mean>},
    Function{"min", "v", unary<min>},
    Function{"max", "v", unary<max>},
    Function{"logsumexp", "v", unary<logsumexp>},
    Function{"cumsum", "v", unary<cumsum>},
    Function{"min", "a, b", binary<min>},
    Function{"max", "a, b", binary<max>},
    Function{"pow", "a, b", binary<pow>},
    Function{"logaddexp", "a, b", binary<logaddexp>},
    Function{"xlogy", "x, y", binary<xlogy>},
    Function{"lbeta", "a, b", binary<lbeta>},
    Function{"dot", "a, b", binary<dot>},
    Function{"select", "condition, a, b", ternary<select>},
    Function{"scatter_add", "v, index", call_scatter_add},
    Function{"concat", "a, ...", call_concat},
    Function{"normal_lpdf", "y, mu, sigma", ternary<normal_lpdf>},
    Function{"lognormal_lpdf", "y, mu, sigma", ternary<lognormal_lpdf>},
    Function{"student_t_lpdf", "y, nu, mu, sigma", quaternary<student_t_lpdf>},
    Function{"cauchy_lpdf", "y, mu, sigma", ternary<cauchy_lpdf>},
    Function{"logistic_lpdf", "y, mu, sigma", ternary<logistic_lpdf>},
    Function{"double_exponential_lpdf", "y, mu, sigma", ternary<double_exponential_lpdf>},
    Function{"exponential_lpdf", "y, rate", binary<exponential_lpdf>},
    Function{"gamma_lpdf", "y, shape, rate", ternary<gamma_lpdf>},
    Function{"inv_gamma_lpdf", "y, shape, scale", ternary<inv_gamma_lpdf>},
    Function{"beta_lpdf", "y, a, b", ternary<beta_lpdf>},
    Function{"weibull_lpdf", "y, shape, scale", ternary<weibull_lpdf>},
    Function{"uniform_lpdf", "y, lower, upper", ternary<uniform_lpdf>},
    Function{"normal_lcdf", "y, mu, sigma", ternary<normal_lcdf>},
    Function{"bernoulli_lpmf", "y, p", binary<bernoulli_lpmf>},
    Function{"bernoulli_logit_lpmf", "y, logit_p", binary<bernoulli_logit_lpmf>},
    Function{"binomial_lpmf", "y, trials, p", ternary<binomial_lpmf>},
    Function{"binomial_logit_lpmf", "y, trials, logit_p", ternary<binomial_logit_lpmf>},
    Function{"poisson_lpmf", "y, rate", binary<poisson_lpmf>},
    Function{"poisson_log_lpmf", "y, log_rate", binary<poisson_log_lpmf>},
    Function{"neg_binomial_2_lpmf", "y, mu, phi", ternary<neg_binomial_2_lpmf>},
    Function{"neg_binomial_2_log_lpmf", "y, log_mu, phi", ternary<neg_binomial_2_log_lpmf>},
};

}  // namespace

bool is_function(std::string_view name) {
  return std::ranges::find(kFunctions, name, &Function::name) != kFunctions.end();
}

void require_function(const Token& name) {
  if (is_function(name.text)) return;
  std::array<std::string_view, kFunctions.size()> names;
  std::ranges::transform(kFunctions, names.begin(), &Function::name);
  throw Fault(name.place, "unknown function " + quote(name.text) + function_hint(name.text, names));
}

Value call(const Token& name, Arguments arguments) {
  for (const Function& function : kFunctions)
    if (function.name == name.text && function.takes(arguments.size())) return function.apply(arguments);
  throw wrong_arguments(name, arguments.size());
}

Fault wrong_arguments(const Token& name, std::size_t count) {
  std::string forms;
  for (const Function& function : kFunctions)
    if (function.name == name.text)
      forms += fmt::format("{}{}({})", forms.empty() ? "" : " or ", function.name, function.parameters);
  return {name.place, fmt::format("expected {}, found {} argument{}", forms, count, count == 1 ? "" : "s")};
}

}  // namespace vecfuse::lang
