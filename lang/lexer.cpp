#include "lang/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "lang/hints.hpp"

namespace vecfuse::lang {
namespace {

using Kind = Token::Kind;

/// What other languages and typeset text write, with what this language has for it.
constexpr auto kForeignSymbols = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"**", "^"},
    {"&&", "and"},
    {"&", "and"},
    {"||", "or"},
    {"!", "not"},
    {".*", "*"},
    {"./", "/"},
    {"%*%", "@"},
    {"//", "#"},
    {"/*", "#"},
    {"?", "select(condition, a, b)"},
    {"\u2212", "-"},
    {"\u2013", "-"},
    {"\u00D7", "*"},
    {"\u2264", "<="},
    {"\u2265", ">="},
    {"\u03C0", "pi"},
});

std::size_t word_length(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
}

/// Takes in all that clings to a number, so that `2x` and `1.2.3` are each one malformed number.
std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool exponent_sign = (c == '+' || c == '-') && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_word_character(c) && c != '.' && !exponent_sign) break;
  }
  return length;
}

std::string why_invalid(std::string_view text) {
  for (const auto& [foreign, ours] : kForeignSymbols)
    if (text == foreign) return "unexpected " + quote(text) + did_you_mean(ours);
  if (text == "|") return "unexpected '|'; a density's arguments are separated by ',', and logic is written 'or'";
  if (text == ";") return "unexpected ';'; a statement ends with its line";
  if (text == "\u00A0") return "unexpected no-break space; use a plain space";
  if (printable_length(text) == 0)
    return fmt::format("unexpected byte 0x{:02X}; a program must be UTF-8 text", static_cast<unsigned char>(text[0]));
  return "unexpected character " + quote(text) + (text.size() > 1 ? "; only comments may go beyond ASCII" : "");
}

std::string describe(const Token& token) {
  if (token.kind == Kind::EndOfLine) return "the end of the line";
  return token.kind == Kind::EndOfText ? "the end of the program" : quote(token.text);
}

}  // namespace

Lexer::Lexer(std::string_view text) : rest_(text), next_(scan()) {}

Token Lexer::take() { return std::exchange(next_, scan()); }

bool Lexer::accept(std::string_view spelling) {
  if (!next_.is(spelling)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view spelling, std::string_view purpose) {
  if (!accept(spelling)) throw unexpected(fmt::format("'{}' {}", spelling, purpose), {spelling});
}

Token Lexer::expect_name(std::string_view purpose) {
  if (next_.kind == Kind::Symbol && is_word_character(next_.text.front()))
    throw Fault(next_.place, quote(next_.text) + " is an operator, and cannot be a name");
  if (!next_.is_name()) throw unexpected(purpose);
  return take();
}

void Lexer::close(const Token& open, std::string_view alternatives) {
  const std::string_view closer = open.is("(") ? ")" : "]";
  if (accept(closer)) return;
  if (next_.kind == Kind::EndOfText) throw Fault(open.place, "this " + quote(open.text) + " is never closed");
  std::string expected = fmt::format("{}'{}'", alternatives, closer);
  if (next_.place.line != open.place.line)
    expected += fmt::format(" to close the '{}' at line {}, column {}", open.text, open.place.line, open.place.column);
  throw unexpected(expected, {"and", "or"});
}

Fault Lexer::unexpected(std::string_view expected, std::initializer_list<std::string_view> keywords) const {
  if (next_.kind == Kind::Invalid) return {next_.place, why_invalid(next_.text)};
  const std::string hint = next_.is_name() ? did_you_mean(next_.text, keywords) : "";
  return {next_.place, fmt::format("expected {}, found {}{}", expected, describe(next_), hint)};
}

Token Lexer::cut(Kind kind, std::size_t length) {
  const Token token{kind, rest_.substr(0, length), place_};
  rest_.remove_prefix(token.text.size());
  place_.column += static_cast<int>(token.text.size());
  return token;
}

/// Takes the comment too, if there is one.
Token Lexer::cut_line_end() {
  const Place place = place_;
  cut(Kind::EndOfLine, rest_.find_first_of("\r\n"));
  if (rest_.empty()) {
    place_ = place;
    return {Kind::EndOfText, {}, place};
  }
  cut(Kind::EndOfLine, rest_.starts_with("\r\n") ? 2 : 1);
  place_ = rest_.empty() ? place : Place{place.line + 1, 1};
  return {Kind::EndOfLine, {}, place};
}

Token Lexer::scan() {
  for (;;) {
    cut(Kind::Symbol, rest_.find_first_not_of(" \t\f"));
    if (!rest_.empty() && rest_[0] != '#' && rest_[0] != '\r' && rest_[0] != '\n') break;
    if (const Token end = cut_line_end(); open_brackets_ <= 0 || end.kind == Kind::EndOfText) return end;
  }

  const char first = rest_[0];
  const char second = rest_.size() > 1 ? rest_[1] : ' ';
  if (io::is_digit(first) || (first == '.' && io::is_digit(second))) return cut(Kind::Number, number_length(rest_));
  if (is_word_character(first)) {
    const std::string_view word = rest_.substr(0, word_length(rest_));
    return cut(word == "and" || word == "or" || word == "not" ? Kind::Symbol : Kind::Name, word.size());
  }

  const auto among = [&](std::string_view set) { return set.find(first) != std::string_view::npos; };
  if (among("<>=!") && second == '=') return cut(Kind::Symbol, 2);
  for (const auto& [foreign, ours] : kForeignSymbols)
    if (rest_.starts_with(foreign)) return cut(Kind::Invalid, foreign.size());
  if (rest_.starts_with("...")) return cut(Kind::Symbol, 3);
  if (first == '.' && second == 'T' && word_length(rest_.substr(1)) == 1) return cut(Kind::Symbol, 2);
  if (among("([")) ++open_brackets_;
  if (among(")]")) --open_brackets_;
  if (among("+-*/@^<>=()[]{},:")) return cut(Kind::Symbol, 1);
  return cut(Kind::Invalid, std::max<std::size_t>(printable_length(rest_), 1));
}

double number_of(const Token& token) {
  double number = 0;
  const char* const begin = token.text.data();
  const char* const end = begin + token.text.size();
  const auto [stop, error] = std::from_chars(begin, end, number);
  if (stop != end) throw Fault(token.place, quote(token.text) + " is not a number");
  if (error != std::errc())
    throw Fault(token.place, quote(token.text) + " is out of the range of a double; write inf or 0 if that is meant");
  return number;
}

}  // namespace vecfuse::lang
