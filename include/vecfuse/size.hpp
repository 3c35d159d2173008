#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace vecfuse {

/// A length or a position, as a formula of size names and integers. The names get their values when data is bound.
///
///     Size n("N");
///     Size pairs = 2 * (n - 1);
class Size {
 public:
  /// A name, or a product or quotient of names as text spells it, and its coefficient.
  using Term = std::pair<std::string, std::int64_t>;

  Size(std::int64_t constant = 0) : constant_(constant) {}
  explicit Size(std::string name) : terms_{{std::move(name), 1}} {}

  /// Sorted by name; no coefficient is 0.
  const std::vector<Term>& terms() const { return terms_; }
  std::int64_t constant() const { return constant_; }
  bool is_constant() const { return terms_.empty(); }
  /// Whether every term is a plain name.
  bool is_linear() const;
  /// The size names in it, each once.
  std::vector<std::string> names() const;
  /// With other sizes in place of some names.
  Size with(const std::map<std::string, Size>& values) const;

  /// As in program text: `2 * N - 2`.
  std::string to_string() const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b);
  friend Size operator*(std::int64_t factor, const Size& size);
  friend Size operator*(const Size& a, const Size& b);
  /// Rounded down. The divisor must be positive.
  friend Size quotient(const Size& dividend, std::int64_t divisor);
  friend bool operator==(const Size& a, const Size& b) { return a.constant_ == b.constant_ && a.terms_ == b.terms_; }

 private:
  struct Factor;
  using Factors = std::vector<Factor>;

  static Size monomial(Factors factors, std::int64_t coefficient);
  Factors factors_of(const std::string& term) const;

  std::vector<Term> terms_;
  std::int64_t constant_ = 0;
  std::shared_ptr<const std::map<std::string, Factors>> factors_;  ///< Of the terms that are no plain names.
};

/// The size along each axis of an array. A scalar has none.
using Shape = std::vector<Size>;

}  // namespace vecfuse
