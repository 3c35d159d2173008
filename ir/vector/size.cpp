#include "vecfuse/size.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/vector/program.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace {

/// `a * b + c`, kept within the largest size, which also keeps later negation safe.
std::int64_t checked_mul_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ||
      result > ir::kLargestSize || result < -ir::kLargestSize) {
    throw Error(Error::Kind::Program, "a size is too large: the limit is 2^53");
  }
  return result;
}

}  // namespace

/// A name, or `floor(dividend / divisor)`.
struct Size::Factor {
  std::string text;
  Size dividend{};
  std::int64_t divisor = 0;
};

Size Size::monomial(Factors factors, std::int64_t coefficient) {
  constexpr std::size_t kMostFactors = 32;
  if (factors.empty() || coefficient == 0) return coefficient;
  if (factors.size() > kMostFactors)
    throw Error(Error::Kind::Program, fmt::format("a size is too large: the limit is {} factors", kMostFactors));
  std::ranges::sort(factors, {}, &Factor::text);
  std::string text;
  for (const Factor& factor : factors) text += (text.empty() ? "" : " * ") + factor.text;
  Size size;
  size.terms_ = {{text, coefficient}};
  if (factors.size() > 1 || factors[0].divisor != 0)
    size.factors_ =
        std::make_shared<const std::map<std::string, Factors>>(std::map{std::pair(text, std::move(factors))});
  return size;
}

Size::Factors Size::factors_of(const std::string& term) const {
  return factors_ && factors_->contains(term) ? factors_->at(term) : Factors{{term}};
}

bool Size::is_linear() const {
  return !factors_ || std::ranges::none_of(terms_, [&](const Term& term) { return factors_->contains(term.first); });
}

std::vector<std::string> Size::names() const {
  std::vector<std::string> names;
  for (const Term& term : terms_) {
    for (const Factor& factor : factors_of(term.first))
      std::ranges::copy(factor.divisor == 0 ? std::vector{factor.text} : factor.dividend.names(),
                        std::back_inserter(names));
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

Size Size::with(const std::map<std::string, Size>& values) const {
  Size total = constant_;
  for (const auto& [term, coefficient] : terms_) {
    Size product = coefficient;
    for (const auto& [text, dividend, divisor] : factors_of(term)) {
      const auto value = values.find(text);
      const Size named = value != values.end() ? value->second : Size(text);
      product = product * (divisor == 0 ? named : quotient(dividend.with(values), divisor));
    }
    total = total + product;
  }
  return total;
}

Size operator+(const Size& a, const Size& b) {
  Size sum = a;
  sum.constant_ = checked_mul_add(1, a.constant_, b.constant_);
  for (const auto& [name, coefficient] : b.terms_) {
    auto term = std::ranges::lower_bound(sum.terms_, name, {}, &Size::Term::first);
    if (term == sum.terms_.end() || term->first != name) term = sum.terms_.emplace(term, name, 0);
    term->second = checked_mul_add(1, term->second, coefficient);
    if (term->second == 0) sum.terms_.erase(term);
  }
  if (a.factors_ && b.factors_) {
    auto both = *a.factors_;
    both.insert(b.factors_->begin(), b.factors_->end());
    sum.factors_ = std::make_shared<const decltype(both)>(std::move(both));
  } else if (b.factors_) {
    sum.factors_ = b.factors_;
  }
  return sum;
}

Size operator-(const Size& a, const Size& b) { return a + -1 * b; }

Size operator*(std::int64_t factor, const Size& size) {
  if (factor == 0) return 0;
  Size product = size;
  product.constant_ = checked_mul_add(factor, size.constant_, 0);
  for (auto& term : product.terms_) term.second = checked_mul_add(factor, term.second, 0);
  return product;
}

Size operator*(const Size& a, const Size& b) {
  constexpr std::size_t kMostTerms = 256;
  if (a.is_constant()) return a.constant_ * b;
  if (b.is_constant()) return b.constant_ * a;
  if (a.terms_.size() * b.terms_.size() > kMostTerms)
    throw Error(Error::Kind::Program,
                fmt::format("a size is too large: the limit for a product is {} terms", kMostTerms));
  Size product = a.constant_ * b + b.constant_ * (a - a.constant_);
  for (const auto& [left, of_left] : a.terms_) {
    for (const auto& [right, of_right] : b.terms_) {
      Size::Factors factors = a.factors_of(left);
      std::ranges::move(b.factors_of(right), std::back_inserter(factors));
      product = product + Size::monomial(std::move(factors), checked_mul_add(of_left, of_right, 0));
    }
  }
  return product;
}

// Whole multiples come out, so that what is left is never negative, like a name.
Size quotient(const Size& dividend, std::int64_t divisor) {
  if (divisor <= 0) throw Error(Error::Kind::Program, "a size can be divided only by a positive integer");
  const auto floor_of = [divisor](std::int64_t number) { return number / divisor - (number % divisor < 0 ? 1 : 0); };
  Size whole = floor_of(dividend.constant_);
  for (const auto& [term, coefficient] : dividend.terms_)
    whole = whole + Size::monomial(dividend.factors_of(term), floor_of(coefficient));
  const Size rest = dividend - divisor * whole;
  if (rest.is_constant()) return whole;
  const bool is_sum = rest.terms_.size() > 1 || rest.constant_ != 0;
  const std::string text = is_sum ? "(" + rest.to_string() + ")" : rest.to_string();
  return whole + Size::monomial({{fmt::format("floor({} / {})", text, divisor), rest, divisor}}, 1);
}

std::string Size::to_string() const {
  std::string text;
  const auto append = [&text](std::int64_t coefficient, const std::string& name) {
    if (text.empty()) {
      text = coefficient < 0 ? "-" : "";
    } else {
      text += coefficient < 0 ? " - " : " + ";
    }
    const std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (name.empty() || digits != "1") text += name.empty() ? digits : digits + " * ";
    text += name;
  };
  for (const auto& [name, coefficient] : terms_) {
    if (coefficient > 0) append(coefficient, name);
  }
  // In program text a size cannot start with a minus sign.
  const bool constant_leads = text.empty();
  if (constant_leads) append(constant_, "");
  for (const auto& [name, coefficient] : terms_) {
    if (coefficient < 0) append(coefficient, name);
  }
  if (constant_ != 0 && !constant_leads) append(constant_, "");
  return text;
}

std::int64_t ir::evaluate(const Size& size, const SizeValues& values) {
  if (!size.is_linear()) {
    std::map<std::string, Size> numbers;
    for (const std::string& name : size.names()) numbers[name] = values.at(name);
    try {
      return size.with(numbers).constant();
    } catch (const Error&) {
      throw Error(Error::Kind::Data, fmt::format("the size {} is too large, with this data", size.to_string()));
    }
  }
  std::int64_t total = size.constant();
  for (const auto& [name, coefficient] : size.terms()) {
    std::int64_t term = 0;
    if (__builtin_mul_overflow(coefficient, values.at(name), &term) || __builtin_add_overflow(total, term, &total) ||
        total > kLargestSize) {
      throw Error(Error::Kind::Data,
                  fmt::format("the size {} is too large, with {} = {}", size.to_string(), name, values.at(name)));
    }
  }
  return total;
}

}  // namespace vecfuse
