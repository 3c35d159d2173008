#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "lang/hints.hpp"

namespace vecfuse::lang {
namespace {

using Words = std::vector<std::string>;

/// What Stan, PyMC, NumPy, SciPy and R call our functions, without underscores.
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"invlogit", "logistic"},
    {"sigmoid", "logistic"},
    {"expit", "logistic"},
    {"log1pexp", "softplus"},
    {"ln", "log"},
    {"gammaln", "lgamma"},
    {"loggamma", "lgamma"},
    {"psi", "digamma"},
    {"betaln", "lbeta"},
    {"logbeta", "lbeta"},
    {"lmultiply", "xlogy"},
    {"multiplylog", "xlogy"},
    {"minimum", "min"},
    {"fmin", "min"},
    {"pmin", "min"},
    {"amin", "min"},
    {"maximum", "max"},
    {"fmax", "max"},
    {"pmax", "max"},
    {"amax", "max"},
    {"fabs", "abs"},
    {"absolute", "abs"},
    {"power", "pow"},
    {"ceiling", "ceil"},
    {"arcsin", "asin"},
    {"arccos", "acos"},
    {"arctan", "atan"},
    {"arctan2", "atan2"},
    {"arcsinh", "asinh"},
    {"arccosh", "acosh"},
    {"arctanh", "atanh"},
    {"phi", "ndtr"},
    {"pnorm", "ndtr"},
    {"stdnormalcdf", "ndtr"},
    {"invphi", "ndtri"},
    {"qnorm", "ndtri"},
    {"stdnormalqf", "ndtri"},
    {"gammainc", "gamma_p"},
    {"gammaincc", "gamma_q"},
    {"betainc", "inc_beta"},
    {"where", "select"},
    {"ifelse", "select"},
    {"switch", "select"},
    {"dotproduct", "dot"},
    {"appendrow", "concat"},
    {"concatenate", "concat"},
    {"cumulativesum", "cumsum"},
    {"choleskydecompose", "cholesky"},
    {"chol", "cholesky"},
    {"mdivideleft", "solve"},
    {"mdividelefttrilow", "solve_lower"},
    {"forwardsolve", "solve_lower"},
    {"backsolve", "solve_upper"},
    {"mdivideleftspd", "solve_positive"},
    {"inversespd", "inverse"},
    {"matrixinverse", "inverse"},
    {"eigvalsh", "eigenvalues_sym"},
    {"identitymatrix", "eye"},
    {"identity", "eye"},
});

/// Words of those tools that no rule tells from a slip, as `lccdf` is `lcdf` with a letter doubled.
constexpr auto kLookAlikeWords = std::to_array<std::string_view>(
    {"lccdf", "ccdf", "cdf",  "pdf", "pmf",  "dgamma", "igamma", "lmgamma", "pgamma", "pbeta", "logsubexp",
     "expm",  "exp1", "logp", "bs",  "cols", "cot",    "dt",     "lg",      "mad",    "si"});

/// Functions of their own, though a density's name starts with them. In older Stan, `_log` meant `_lpmf`.
constexpr auto kLookAlikeNames =
    std::to_array<std::string_view>({"gamma", "beta", "binomial", "poissonlog", "negbinomial2log"});

template <class Range>
bool contains(const Range& range, std::string_view word) {
  return std::ranges::find(range, word) != range.end();
}

/// In lower case, and with one spelling for each ending of a density's name.
Words words_of(std::string_view name) {
  Words words(1);
  for (const char c : name) {
    if (c == '_') {
      words.emplace_back();
    } else {
      words.back() += io::lower(c);
    }
  }
  if (words.back() == "lpmf" || words.back() == "logpdf" || words.back() == "logpmf") words.back() = "lpdf";
  if (words.back() == "logcdf") words.back() = "lcdf";
  return words;
}

std::string joined(const Words& words) { return std::accumulate(words.begin(), words.end(), std::string()); }

/// Word by word, since one word more or less makes another function.
bool is_mistyped(const Words& typed, const Words& meant) {
  return std::ranges::equal(typed, meant, [](const std::string& word, const std::string& right) {
    if (word == right) return true;
    return !contains(kLookAlikeWords, word) && (is_slip(word, right) || (right == "lpdf" && is_slip(word, "lpmf")));
  });
}

}  // namespace

std::string function_hint(std::string_view name, std::span<const std::string_view> functions) {
  const Words words = words_of(name);
  const std::string letters = joined(words);
  if (letters == "logsumexp") return "; write logsumexp(v) for a vector, and logaddexp(a, b) for two values";
  if (letters == "sqr") return "; a square is written x^2, and a square root sqrt(x)";
  if (contains(kLookAlikeNames, letters)) return {};
  for (const auto& [synonym, ours] : kSynonyms)
    if (letters == synonym) return did_you_mean(ours);

  std::set<std::string_view> respelt;
  std::set<std::string_view> mistyped;
  for (const std::string_view function : functions) {
    const Words meant = words_of(function);
    if (joined(meant) == letters || joined(meant) == letters + "lpdf") respelt.insert(function);
    if (is_mistyped(words, meant)) mistyped.insert(function);
  }
  return did_you_mean_any(respelt.empty() ? mistyped : respelt);
}

}  // namespace vecfuse::lang
