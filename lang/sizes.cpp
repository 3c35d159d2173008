#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "lang/grammar.hpp"

namespace vecfuse::lang {
namespace {

/// Sizes are also numbers, and past this a double skips integers.
constexpr std::int64_t kLargest = std::int64_t{1} << 53;
constexpr int kMaxBrackets = 32;

std::int64_t largest_part(const Size& size) {
  std::int64_t largest = std::abs(size.constant());
  for (const auto& [name, coefficient] : size.terms()) largest = std::max(largest, std::abs(coefficient));
  return largest;
}

Fault too_large(const Token& token) { return {token.place, "this size is too large"}; }

class SizeParser {
 public:
  enum class NewNames { Introduce, Refuse };

  SizeParser(Lexer& lexer, Scope& scope, NewNames new_names) : lexer_(lexer), scope_(scope), new_names_(new_names) {}

  /// A program knows a size name only by the sizes that have it.
  Size declared() {
    Size size = sum();
    for (const Token& name : introduced_) {
      if (!ir::mentions(size, std::string(name.text)))
        throw Fault(name.place, "the new size name {} cancels out of this size", quote(name.text));
    }
    return size;
  }

  Size sum(int depth = 0) {
    Size total = lexer_.accept("-") ? -1 * product(depth) : product(depth);
    while (lexer_.peek().is("+") || lexer_.peek().is("-")) {
      const Token sign = lexer_.take();
      total = total + (sign.is("+") ? 1 : -1) * product(depth);
      if (largest_part(total) > kLargest) throw too_large(sign);
    }
    return total;
  }

 private:
  Size product(int depth, bool is_divided = false) {
    Size total = factor(depth);
    while (lexer_.peek().is("*")) {
      const Token times = lexer_.take();
      const Size other = factor(depth);
      if (largest_part(total) > kLargest / std::max<std::int64_t>(largest_part(other), 1)) throw too_large(times);
      scope_.at(times);
      total = total * other;
    }
    if (const Token& next = lexer_.peek(); next.is("^") || (next.is("/") && !is_divided)) {
      throw Fault(next.place, "a size is made of sums and products, so it cannot have {}{}", quote(next.text),
                  next.is("/") ? "; to divide and round down, write floor(N / 2)" : "");
    }
    return total;
  }

  Size factor(int depth) {
    if (lexer_.peek().is_number()) return integer_of(lexer_.take());
    const bool divides = !lexer_.peek().is("(");
    if (divides) {
      const Token name = lexer_.expect_name("a size");
      if (!name.is("floor") || !lexer_.peek().is("(")) return named(name);
    }
    const Token open = lexer_.take();
    if (depth == kMaxBrackets) throw Fault(open.place, "this size is nested more than {} levels deep", kMaxBrackets);
    Size inner = divides ? product(depth + 1, true) : sum(depth + 1);
    if (divides) {
      lexer_.expect("/", "and an integer");
      if (!lexer_.peek().is_number()) throw lexer_.unexpected("an integer");
      scope_.at(lexer_.peek());
      inner = quotient(inner, integer_of(lexer_.take()));
    }
    lexer_.close(open);
    return inner;
  }

  Size named(const Token& name) {
    Size size{std::string(name.text)};
    if (new_names_ == NewNames::Introduce && scope_.find(name.text) == nullptr) {
      scope_.define(name, scope_.at(name).count(size), Scope::Role::Size);
      introduced_.push_back(name);
    }

    const Scope::Symbol& symbol = scope_.get(name, lexer_);
    if (symbol.role == Scope::Role::Size || symbol.role == Scope::Role::DataScalar) return size;
    if (const std::optional<Size> formula = as_size(symbol.value)) return *formula;
    throw Fault(name.place,
                quote(name.text) + " cannot be a size: only a new name, a data scalar or a formula of sizes can");
  }

  Lexer& lexer_;
  Scope& scope_;
  NewNames new_names_;
  std::vector<Token> introduced_;
};

}  // namespace

std::int64_t integer_of(const Token& token) {
  const double number = number_of(token);
  if (token.text.find_first_not_of("0123456789") != std::string_view::npos)
    throw Fault(token.place, "a size or position must be an integer in plain digits, not " + quote(token.text));
  if (number >= static_cast<double>(kLargest)) throw too_large(token);
  return static_cast<std::int64_t>(number);
}

Size parse_size(Lexer& lexer, Scope& scope) {
  return SizeParser(lexer, scope, SizeParser::NewNames::Introduce).declared();
}

Size parse_position(Lexer& lexer, Scope& scope) { return SizeParser(lexer, scope, SizeParser::NewNames::Refuse).sum(); }

}  // namespace vecfuse::lang
