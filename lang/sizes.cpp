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

std::int64_t integer_of(const Token& token) {
  const double number = number_of(token);
  if (token.text.find_first_not_of("0123456789") != std::string_view::npos)
    throw Fault(token.place, "a size or position must be an integer in plain digits, not " + quote(token.text));
  if (number >= static_cast<double>(kLargest)) throw too_large(token);
  return static_cast<std::int64_t>(number);
}

class SizeParser {
 public:
  enum class NewNames { Introduce, Refuse };

  SizeParser(Lexer& lexer, Scope& scope, NewNames new_names) : lexer_(lexer), scope_(scope), new_names_(new_names) {}

  /// A program knows a size name only by the sizes that have it.
  Size declared() {
    Size size = sum();
    for (const Token& name : introduced_) {
      if (std::ranges::none_of(size.terms(), [&](const auto& term) { return term.first == name.text; }))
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
  Size product(int depth) {
    Size total = factor(depth);
    while (lexer_.peek().is("*")) {
      const Token times = lexer_.take();
      Size other = factor(depth);
      if (!other.is_constant()) std::swap(total, other);
      if (!other.is_constant()) throw Fault(times.place, "a size name can be multiplied only by an integer");
      if (largest_part(total) > kLargest / std::max<std::int64_t>(largest_part(other), 1)) throw too_large(times);
      total = other.constant() * total;
    }
    if (const Token& next = lexer_.peek(); next.is("/") || next.is("^"))
      throw Fault(next.place, "a size is a sum of size names and integers, so it cannot have " + quote(next.text));
    return total;
  }

  Size factor(int depth) {
    if (lexer_.peek().is_number()) return integer_of(lexer_.take());
    if (!lexer_.peek().is("(")) return named(lexer_.expect_name("a size"));
    const Token open = lexer_.take();
    if (depth == kMaxBrackets) throw Fault(open.place, "this size is nested more than {} levels deep", kMaxBrackets);
    Size inner = sum(depth + 1);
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
    if (new_names_ == NewNames::Introduce)
      throw Fault(name.place, quote(name.text) + " cannot be a size: only a new name or a data scalar can");
    if (std::holds_alternative<Index>(symbol.meaning))
      throw Fault(name.place, "the index {} must stand alone, as in v[{}]", quote(name.text), name.text);
    throw Fault(name.place,
                quote(name.text) + " is not a size or an index; to gather by data, declare it with 'index'");
  }

  Lexer& lexer_;
  Scope& scope_;
  NewNames new_names_;
  std::vector<Token> introduced_;
};

std::optional<std::int64_t> accept_negative_literal(Lexer& lexer) {
  Lexer ahead = lexer;
  if (!ahead.accept("-") || !ahead.peek().is_number()) return std::nullopt;
  const Token literal = ahead.take();
  if (!ahead.peek().is("]") && !ahead.peek().is(":")) return std::nullopt;
  lexer = ahead;
  return integer_of(literal);
}

bool is_never_positive(const Size& size) {
  return size.constant() <= 0 && std::ranges::all_of(size.terms(), [](const auto& term) { return term.second < 0; });
}

}  // namespace

Size parse_size(Lexer& lexer, Scope& scope) {
  return SizeParser(lexer, scope, SizeParser::NewNames::Introduce).declared();
}

Size parse_position(Lexer& lexer, Scope& scope, const Size& length) {
  const Place place = lexer.peek().place;
  if (const auto back = accept_negative_literal(lexer)) {
    if (*back == 0) throw Fault(place, "position -0 could be the start or the end; write 0, or leave the bound out");
    if (length.is_constant() && *back > length.constant())
      throw Fault(place, "position -{} is out of range for a vector of size {}", *back, length.constant());
    return length - *back;
  }
  Size position = SizeParser(lexer, scope, SizeParser::NewNames::Refuse).sum();
  if (position != 0 && is_never_positive(position))
    throw Fault(place, "only a negative literal counts from the end; write " + (length + position).to_string());
  return position;
}

}  // namespace vecfuse::lang
