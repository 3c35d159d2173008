// What is said about text that is wrong.

#include <fmt/format.h>

#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "tests/lang/repeat.hpp"
#include "tests/support/catch.hpp"
#include "vecfuse/vecfuse.hpp"

using namespace vecfuse;

namespace {

constexpr const char* kDeclarations =
    "data y[N], X[N, K], c[3]\n"
    "index g[N] into J from 1\n"
    "param x, sigma, beta[K], alpha[J]\n";

/// Empty if the text is accepted.
std::string message_for(const std::string& text) {
  try {
    parse(text, "m.vf");
  } catch (const Error& error) {
    REQUIRE(error.kind() == Error::Kind::Program);
    return error.what();
  }
  return {};
}

/// In each statement, a backquote marks where the caret belongs.
void check_all(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (auto [statement, cause] : cases) {
    CAPTURE(statement);
    const std::size_t mark = statement.find('`');
    const std::string message = message_for(kDeclarations + statement.erase(mark, 1) + "\noutput last = 1\n");
    CHECK_THAT(message, ContainsSubstring(fmt::format("m.vf:4:{}: ", mark + 1)));
    CHECK_THAT(message.substr(0, message.find('\n')), ContainsSubstring(cause));
  }
}

}  // namespace

TEST_CASE("a message has the place, the cause, the line and a caret") {
  CHECK(message_for("param sigma\noutput f = 2 * sgima  # \u03C3\n") ==
        "m.vf:2:16: unknown name 'sgima'; did you mean 'sigma'?\n"
        "  output f = 2 * sgima  # \u03C3\n"
        "                 ^");
  CHECK(message_for("\xEF\xBB\xBF\ta =\t$ # \xE9\x1B\r\n") ==
        "m.vf:1:6: unexpected character '$'\n"
        "  \ta =\t$ # ??\n"
        "  \t   \t^");
  CHECK(message_for("# \u00E9\r\n\r\na = (1 +\r\n b)\r\n") == "m.vf:4:2: unknown name 'b'\n   b)\n   ^");
}

TEST_CASE("a long line is cut around the caret") {
  const std::string terms = repeat("1 + ", 1000);
  CHECK(message_for("a = " + terms + "b + " + terms + "1") ==
        fmt::format("m.vf:1:4005: unknown name 'b'\n  ...{}b + {}...\n{}^", repeat("1 + ", 25), repeat("1 + ", 24),
                    repeat(" ", 105)));
}

TEST_CASE("misspellings get a suggestion") {
  check_all({
      {"a = `Sigma", "did you mean 'sigma'?"},
      {"a = `n", "did you mean 'N'?"},
      {"a = `Inf", "did you mean 'inf'?"},
      {"a = alpha[`G]", "did you mean 'g'?"},
      {"output `bta", "did you mean 'beta'?"},
      {"a = `sqt(x)", "unknown function 'sqt'; did you mean 'sqrt'?"},
      {"a = `sqr(x)", "unknown function 'sqr'; a square is written x^2, and a square root sqrt(x)"},
      {"a = `sun(y)", "did you mean 'sin' or 'sum'?"},
      {"a = `tan", "the function is called as tan(...)"},
      {"a = `poisson_lpdf(y, x)", "did you mean 'poisson_lpmf'?"},
      {"a = `normal(y, 0, 1)", "did you mean 'normal_lpdf'?"},
      {"a = `inv_logit(x)", "did you mean 'logistic'?"},
      {"`parma b", "unknown statement 'parma'; did you mean 'param'?"},
      {"`parameters b", "did you mean 'param'?"},
      {"`ouput f = x", "did you mean 'output'?"},
      {"index h[N] `int J", "did you mean 'into'?"},
      {"index h[N] into J `form 1", "did you mean 'from'?"},
      {"a = x `adn x", "did you mean 'and'?"},
      {"a = x `** 2", "did you mean '^'?"},
      {"a = x `\u2212 2", "did you mean '-'?"},
  });
  CHECK_THAT(message_for("param a, sigma\noutput f = z"), !ContainsSubstring("did you mean"));
  CHECK_THAT(message_for("param a, sigma\noutput f = phi"), !ContainsSubstring("did you mean"));
}

TEST_CASE("a slip of the fingers, or another tool's name, leads to the function") {
  std::istringstream pairs(R"(
      lgo log  logg log  lof log  kog log  Log log  epx exp  exo exp  ex exp  sqtr sqrt  sqrtt sqrt  smu sum  maen mean
      meam mean  mran mean  mesan mean  tnah tanh  loglp log1p  logp1 log1p  expml expm1  lgama lgamma  digama digamma
      logisitc logistic  logistik logistic  sofplus softplus  selct select  cumsun cumsum  logsumex logsumexp
      scater_add scatter_add  scatteradd scatter_add  nromal_lpdf normal_lpdf  normel_lpdf normal_lpdf
      normal_ldpf normal_lpdf  normal_lpd normal_lpdf  noraml_lpfd normal_lpdf  normal_lcfd normal_lcdf
      normallpdf normal_lpdf  bernuli_lpmf bernoulli_lpmf  bernouilli_logit_lpmf bernoulli_logit_lpmf
      binominal_lpmf binomial_lpmf  poison_log_lpmf poisson_log_lpmf  poisson_lmpf poisson_lpmf  weibul_lpdf weibull_lpdf
      gama_lpdf gamma_lpdf  log_normal_lpdf lognormal_lpdf  StudentT student_t_lpdf  normal_logpdf normal_lpdf
      normal_logcdf normal_lcdf  log1m_exp log1mexp  log1p_exp softplus  log1pexp softplus
      invlogit logistic  expit logistic  fabs abs  arctan atan  betaln lbeta  concatenate concat
      Phi ndtr  inv_Phi ndtri  arcsin asin  arctan2 atan2  gammainc gamma_p  gammaincc gamma_q  betainc inc_beta
      logdiffexp log_diff_exp)");
  for (std::string typed, meant; pairs >> typed >> meant;)
    CHECK_THAT(message_for("a = " + typed + "(1)"), ContainsSubstring("did you mean '" + meant + "'?"));
}

TEST_CASE("a function with another meaning is never offered") {
  std::istringstream words(R"(
      log2 log10 log1m logb logm logp logdet logsubexp log_diff_exp logaddexp2 logcumsumexp log_inv_logit log_mix
      exp2 exp10 exp1 expm expi expn ldexp sqrtm sqrt2 rsqrt cbrt sinh cosh asin acos atanh atan2 sinc sign cot coth
      sinpi erfcx erfi erfinv inv_erfc gamma tgamma trigamma dgamma pgamma qgamma rgamma lmgamma igamma beta dbeta pbeta
      binomial lchoose probit softmax softsign xlog1py xlogx cumprod cummax nansum median mad mod cov cor det dt cols
      lag sub row si half_normal_lpdf halfnormal_lpdf half_cauchy_lpdf skew_normal_lpdf multi_normal_lpdf
      std_normal_lpdf logit_normal_lpdf logitnormal_lpdf loglogistic_lpdf loggamma_lpdf loguniform_lpdf dweibull_lpdf
      neg_binomial_lpmf neg_binomial_3_lpmf beta_binomial_lpmf multinomial_lpmf bernoulli_probit_lpmf
      bernoulli_logit_glm_lpmf poisson_log lognormal_lcdf weibull_lcdf logistic_lcdf)");
  std::vector<std::string> names{std::istream_iterator<std::string>(words), {}};
  for (const char* family : {"normal", "lognormal", "student_t", "weibull", "gamma", "bernoulli", "neg_binomial_2"}) {
    for (const char* ending : {"lccdf", "cdf", "ccdf", "pdf", "pmf", "lupdf", "rng", "logsf", "ppf", "log"})
      names.push_back(fmt::format("{}_{}", family, ending));
  }
  std::erase_if(names, [](const std::string& name) {
    return message_for("a = " + name + "()").find("found 0 arguments") != std::string::npos;
  });
  CHECK(names.size() > 100);  // Those that the language does not have.
  for (const std::string& name : names)
    CHECK_THAT(message_for("a = " + name + "(1)"), ContainsSubstring("unknown function '" + name + "'\n"));
}

TEST_CASE("names") {
  check_all({
      {"a = `last", "'last' is used before its definition on line 5"},
      {"a = `a + 1", "unknown name 'a'"},
      {"a = `exp", "the function is called as exp(...)"},
      {"`x = 1", "'x' is already defined on line 3"},
      {"output `y = 1", "'y' is already defined on line 1"},
      {"data `x", "already defined"},
      {"index `g[N] into J", "already defined"},
      {"param `N", "'N' is already defined, as a size, on line 1"},
      {"data `M[M]", "as a size"},
      {"param `pi", "'pi' is a constant"},
      {"param `and", "'and' is an operator"},
      {"param `\u03C3", "only comments may go beyond ASCII"},
  });
  CHECK_THAT(message_for("param x\noutput x\noutput x"), ContainsSubstring("3:8: 'x' is already an output"));
  CHECK_THAT(message_for("data N, N"), ContainsSubstring("1:9: 'N' is already defined"));
}

TEST_CASE("Stan's statements are shown in our spelling") {
  check_all({
      {"y `~ normal(x, 2 * exp(x));", "as in 'output lp = sum(normal_lpdf(y, x, 2 * exp(x)))'"},
      {"y[1:]`~poisson_log(x)  // counts", "as in 'output lp = sum(poisson_log_lpmf(y[1:], x))'"},
      {"y `~ wiener(beta);", "'wiener' is not built in"},
      {"y `~ cauchy(0, 5) T[0, ];", "as in 'output lp = sum(cauchy_lpdf(y, ...))'"},
      {"output lp = y `~ bernoulli(x)", "as in 'output lp = sum(bernoulli_lpmf(y, ...))'"},
      {"target `+= normal_lpdf(y | 0, 1);", "'output lp = prior + sum(normal_lpdf(y, mu, sigma))'"},
      {"x `+= 1", "there is no '+='"},
      {"param s`<lower=0>", "'param(lower=0) x[N]'"},
      {"real`<upper=0> s;", "'param(upper=0) x[N]'"},
      {"param`<lower = 0, upper = 1> p", "'param(lower=0, upper=1) x[N]'"},
      {"array[N] int`<lower=1, upper=J> z;", "'index g[N] into J from 1'"},
      {"`simplex[K] theta;", "'param(simplex) theta[K]'"},
      {"`model", "there are no blocks"},
      {"`/* A model */", "did you mean '#'?"},
      {"a = x > 0 `? 1 : 2", "select(condition, a, b)"},
      {"a = `log_sum_exp(x, 1)", "logsumexp(v) for a vector, and logaddexp(a, b) for two values"},
      {"`for (i in 1:N) y[i] ~ normal(0, 1);", "there are no loops"},
      {"`for i in range(N):", "there are no loops"},
      {"`if (x > 0) {", "select(condition, a, b)"},
      {"`vector[N] z;", "there are no types"},
      {"`data {", "there are no blocks"},
      {"`transformed parameters {", "there are no blocks"},
  });
  // None of its words is reserved.
  CHECK(message_for("param lower, real\nfor = real<lower\ntarget = for\nif = target\noutput if").empty());
  check_all({{"for = `nothing", "unknown name"}});
}

TEST_CASE("statements") {
  check_all({
      {"`real b", "a line starts with data, index, param, output"},
      {"a = `~x", "unexpected character '~'"},
      {"y`[0] = 1", "expected '=' after 'y'"},
      {"a = 1`;", "a statement ends with its line"},
      {"  `+ x", "a line continues only while a bracket is open"},
      {"a = x + `# more", "a line continues only while a bracket is open"},
      {"param a `b", "expected ',' or the end of the line"},
      {"data a,`", "expected a name to declare, found the end of the line"},
      {"data A[N, N, N, N, N, N, N, N, `N]", "at most 8 axes"},
      {"index h[N]`", "expected 'into'"},
      {"index h[N] into J from `2", "expected 0 or 1"},
      {"output x `+ 1", "expected '=' or the end of the line"},
  });
  for (const char* text : {"", "# nothing\n", "param x\n"})
    CHECK_THAT(message_for(text), ContainsSubstring("the program has no output"));
  CHECK_THAT(message_for(std::string("\xFF\xFEp\0", 4)), ContainsSubstring("must be UTF-8"));
}

TEST_CASE("expressions") {
  check_all({
      {"a = 0 < x `< 1", "comparisons do not chain"},
      {"a = x == x + 1 `!= 1", "comparisons do not chain"},
      {"a = 1 + `not x", "write (not ...)"},
      {"a = `1e999", "out of the range of a double"},
      {"a = `1e-999", "out of the range of a double"},
      {"a = `2x", "'2x' is not a number"},
      {"a = `0x10", "not a number"},
      {"a = `1.2.3", "not a number"},
      {"a = `1e+", "not a number"},
      {"a = x `x", "expected an operator or the end of the line, found 'x'"},
      {"a = x`)", "found ')'"},
      {"a = (x`]", "expected an operator or ')'"},
      {"a = (x`, x)", "found ','"},
      {"a = max(x, `)", "expected a value, found ')'"},
      {"a = `exp()", "expected exp(x), found 0 arguments"},
      {"a = `max(x, x, x)", "expected max(v) or max(a, b), found 3 arguments"},
      {"a = `normal_lpdf(y)", "expected normal_lpdf(y, mu, sigma), found 1 argument"},
  });
  CHECK_THAT(message_for("a = exp(1\n\n"), ContainsSubstring("1:8: this '(' is never closed"));
  CHECK_THAT(message_for("a = (1\nb = 2"), ContainsSubstring("to close the '(' at line 1, column 5, found 'b'"));
}

TEST_CASE("an index is not a value") {
  check_all({
      {"a = 1 + `g", "'g' is an index"},
      {"a = sum(`g)", "'g' is an index"},
      {"a = `-g[0]", "'g' is an index, not a value"},
      {"output `g", "'g' is an index"},
      {"a = alpha[`g - 1]", "'g' is an index"},
      {"a = alpha[1:`g]", "the bounds of a slice"},
      {"a = alpha[g`[g]]", "points into vectors of size J"},
      {"a = alpha`[y]", "declare it with 'index'"},
      {"a = `scatter_add(y, y)", "must be declared with 'index'"},
      {"a = y `* X @ beta", "the shapes [N] and [N, K] do not match"},
      {"a = X `@ X", "an array of shape [N, K] by an array of shape [N, K]: the sizes K and N do not match"},
      {"a = X `@ x", "scalar"},
  });
}

TEST_CASE("sizes and positions") {
  check_all({
      {"param b[`x]", "'x' cannot be a size"},
      {"param b[`2.5]", "must be an integer"},
      {"param b[floor(N / `K)]", "expected an integer"},
      {"param b[N + `M - M]", "'M' cancels out of this size"},
      {"param b[0 * `M]", "'M' cancels out of this size"},
      {"param b[N `/ 2]", "cannot have '/'"},
      {"param b[`]", "expected a size"},
      {"param `b[-1]", "negative"},
      {"param b[`99999999999999999999]", "too large"},
      {"param b[9999999999 `* 9999999999]", "too large"},
      {"a = x`[0]", "this is a scalar"},
      {"a = y[`M]", "unknown name 'M'"},
      {"a = y`[x]", "must not depend on parameters"},
      {"a = y[:`-K]", "write "},
      {"a = y[:`-0]", "could be the start or the end"},
      {"a = y[::`N]", "must be an integer"},
      {"a = c[`-4]", "position -4 is out of range for a vector of size 3"},
      {"a = c`[3]", "out of range"},
      {"a = c`[1:4]", "out of range"},
      {"a = y`[N]", "out of range"},
  });
}

TEST_CASE("a mismatch names both sizes") {
  for (const char* other : {"N", "K"})
    check_all({
        {"a = y `+ beta", other},
        {"a = `normal_lpdf(y, beta, 1)", other},
        {"a = `dot(y, beta)", other},
        {"a = X `@ y", other},
        {"a = `scatter_add(beta, g)", other},
    });
  check_all({{"a = y[1:] `- y", "N - 1"}, {"a = beta`[g]", "J"}});
}

TEST_CASE("nesting past the limit is an error") {
  for (const char* opening : {"(", "-", "not ", "exp(", "2^"})
    CHECK_THAT(message_for("output f = " + repeat(opening, 100'000) + "1"),
               ContainsSubstring("nested more than 10000 levels deep"));
  CHECK_THAT(message_for("param x[" + repeat("(", 100'000)), ContainsSubstring("nested more than 32 levels deep"));
}

TEST_CASE("a program past a limit of size is an error") {
  CHECK_THAT(message_for(std::string((32 << 20) + 1, ' ')), ContainsSubstring("the limit for its text is 32 MiB"));
  std::string names;
  for (int k = 0; k <= 1000; ++k) names += "data y" + std::to_string(k) + "[N" + std::to_string(k) + "]\n";
  CHECK_THAT(message_for(names), ContainsSubstring("m.vf:1001:") && ContainsSubstring("the limit is 1000 size names"));

  std::string inputs = "data y";
  for (int k = 0; k < 100'000; ++k) inputs += ",y" + std::to_string(k);
  CHECK_THAT(message_for(inputs), ContainsSubstring("the limit is 100000 inputs and outputs"));

  // Each parameter's offset repeats the long name.
  std::string parameters = "param p[" + std::string(100'000, 'N') + "]";
  for (int k = 0; k < 1000; ++k) parameters += ", p" + std::to_string(k);
  CHECK_THAT(message_for(parameters + "\noutput p0"),
             ContainsSubstring("its sizes and positions, written out, pass the limit"));
}

TEST_CASE("calls count towards the limit of nodes even if they fold away") {
  CHECK_THAT(message_for("output f = 1" + repeat("*1", 1'200'001)), ContainsSubstring("the limit is 1200000 nodes"));
}

TEST_CASE("a program that its functions expand past the limit of nodes is refused at the call that does it") {
  const std::string message =
      message_for("param x\na = " + repeat("student_t_lpdf(", 9000) + "x" + repeat(",x,0,1)", 9000) +
                  "\noutput f = " + repeat("beta_lpdf(x,x,", 9000) + "a" + repeat(")", 9000));
  CHECK_THAT(message, ContainsSubstring("m.vf:3:") && ContainsSubstring("the limit is 1200000 nodes"));
}

TEST_CASE("damaged text is accepted, or refused with a place") {
  const std::string original =
      std::string(kDeclarations) +
      "m = (alpha[g] + 2 * X @ beta  # \u03BC\n - c[-1]^-2)\n"
      "output f = sum(select(not y[1:] > 0, normal_lpdf(y, m, sigma)[:N - 1], .5e1))\noutput m\n";
  REQUIRE(message_for(original).empty());
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = original;
    text.replace(random() % text.size(), random() % 4, original.substr(random() % original.size(), random() % 4));
    const std::string message = message_for(text);
    CAPTURE(text, message);
    REQUIRE((message.empty() || (message.starts_with("m.vf:") && message.ends_with('^'))));
  }
}
