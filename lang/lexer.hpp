#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "io/text/encoding.hpp"
#include "lang/fault.hpp"

namespace vecfuse::lang {

inline constexpr std::size_t kMostTextBytes = std::size_t{32} << 20;

constexpr bool is_word_character(char c) { return io::is_alphanumeric(c) || c == '_'; }

struct Token {
  enum class Kind {
    Name,  ///< Also `data`, `into` and their like, which are keywords only where the grammar expects them.
    Number,
    Symbol,   ///< Punctuation, and the words `and`, `or` and `not`.
    Invalid,  ///< Reported only when the parser gets there, so that faults come in the order of the text.
    EndOfLine,
    EndOfText,
  };

  Kind kind = Kind::EndOfText;
  std::string_view text;
  Place place;

  bool is(std::string_view spelling) const { return text == spelling; }
  bool is_name() const { return kind == Kind::Name; }
  bool is_number() const { return kind == Kind::Number; }
  bool ends_line() const { return kind == Kind::EndOfLine || kind == Kind::EndOfText; }
};

/// Cuts text into tokens on demand. Line ends inside brackets are skipped. A copy is a cheap way to look ahead.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  const Token& peek() const { return next_; }
  /// Where the text after that token starts.
  const char* position() const { return rest_.data(); }
  Token take();
  /// Takes the next token if it is spelt so.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling, std::string_view purpose);
  Token expect_name(std::string_view purpose);
  /// Takes the bracket that closes `open`. `alternatives` are what else could have come, such as `',' or `.
  void close(const Token& open, std::string_view alternatives = {});

  /// The fault for a next token that is not `expected`. It may be one of the `keywords`, misspelt.
  Fault unexpected(std::string_view expected, std::initializer_list<std::string_view> keywords = {}) const;

 private:
  Token scan();
  Token cut(Token::Kind kind, std::size_t length);
  Token cut_line_end();

  std::string_view rest_;
  Place place_;
  int open_brackets_ = 0;
  Token next_;
};

double number_of(const Token& token);

}  // namespace vecfuse::lang
