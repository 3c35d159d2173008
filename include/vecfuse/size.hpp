#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace vecfuse {

/// A length or a position, as a sum of size names and an integer. The names get their values when data is bound.
///
///     Size n("N");
///     Size pairs = 2 * (n - 1);
class Size {
 public:
  using Term = std::pair<std::string, std::int64_t>;  ///< A name and its coefficient.

  Size(std::int64_t constant = 0) : constant_(constant) {}
  explicit Size(std::string name) : terms_{{std::move(name), 1}} {}

  /// Sorted by name; no coefficient is 0.
  const std::vector<Term>& terms() const { return terms_; }
  std::int64_t constant() const { return constant_; }
  bool is_constant() const { return terms_.empty(); }

  /// As in program text: `2 * N - 2`.
  std::string to_string() const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b);
  friend Size operator*(std::int64_t factor, const Size& size);
  friend bool operator==(const Size& a, const Size& b) = default;

 private:
  std::vector<Term> terms_;
  std::int64_t constant_ = 0;
};

}  // namespace vecfuse
