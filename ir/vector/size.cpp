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

Size operator+(const Size& a, const Size& b) {
  Size sum = a;
  sum.constant_ = checked_mul_add(1, a.constant_, b.constant_);
  for (const auto& [name, coefficient] : b.terms_) {
    auto term = std::ranges::lower_bound(sum.terms_, name, {}, &Size::Term::first);
    if (term == sum.terms_.end() || term->first != name) term = sum.terms_.emplace(term, name, 0);
    term->second = checked_mul_add(1, term->second, coefficient);
    if (term->second == 0) sum.terms_.erase(term);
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
