#include <cstddef>
#include <vector>

#include "ir/array/limits.hpp"
#include "lang/grammar.hpp"

namespace vecfuse::lang {
namespace {

/// Of brackets, prefix operators and powers together.
constexpr int kMaxDepth = 10'000;

/// Operator precedence parsing on stacks of its own: generated text nests deeply, and a host's threads may have
/// little call stack.
class ExpressionParser {
 public:
  ExpressionParser(Lexer& lexer, Scope& scope) : lexer_(lexer), scope_(scope) {}

  Value parse() {
    do read_operand();
    while (read_up_to_next_operand());
    return operands_.back().value();
  }

 private:
  /// An operator or an open bracket that waits for what is on its right.
  struct Pending {
    enum class Kind { Prefix, Infix, Group, Call };
    Kind kind;
    Token token;
    Precedence precedence = Precedence::Bracket;
    Token function{};
    std::size_t first_argument = 0;  ///< Its place in `operands_`.
    int depth = 0;
  };
  using Kind = Pending::Kind;

  /// Reads prefix operators and open brackets up to a number or a name.
  void read_operand() {
    if (operands_.size() >= array::kMostNodes)
      throw Fault(lexer_.peek().place, "the program is too large: the limit is {} nodes", array::kMostNodes);
    for (;;) {
      const Token token = lexer_.peek();
      if (const auto precedence = prefix_precedence(token)) {
        if (*precedence == Precedence::Not && waiting() > Precedence::Not)
          throw Fault(token.place,
                      "'not' binds more loosely than " + quote(pending_.back().token.text) + "; write (not ...) here");
        push({Kind::Prefix, lexer_.take(), *precedence});
      } else if (token.is("(")) {
        push({Kind::Group, lexer_.take()});
      } else if (token.is_number()) {
        operands_.push_back({scope_.at(token).constant(number_of(token)), lexer_.take()});
        return;
      } else if (!token.is_name()) {
        throw missing_operand();
      } else if (lexer_.take(); lexer_.peek().is("(")) {
        open_call(token);
      } else {
        operands_.push_back({scope_.get(token, lexer_).meaning, token});
        return;
      }
    }
  }

  /// Reads subscripts and closing brackets up to an infix operator or a comma. False where the expression ends instead.
  bool read_up_to_next_operand() {
    for (;;) {
      while (lexer_.peek().is("[")) read_subscript();
      if (const auto precedence = infix_precedence(lexer_.peek())) {
        push_infix(lexer_.take(), *precedence);
        return true;
      }
      reduce_tighter_than(Precedence::Bracket);
      if (pending_.empty()) return false;
      if (pending_.back().kind == Kind::Call && lexer_.accept(",")) return true;
      close_bracket();
    }
  }

  Fault missing_operand() const {
    if (lexer_.peek().kind == Token::Kind::EndOfLine && !pending_.empty())
      return {lexer_.peek().place, "expected a value after " + quote(pending_.back().token.text) +
                                       "; a line continues only while a bracket is open"};
    return lexer_.unexpected("a value");
  }

  Precedence waiting() const { return pending_.empty() ? Precedence::Bracket : pending_.back().precedence; }

  void push(Pending pending) {
    const bool nests = pending.kind != Kind::Infix || pending.precedence == Precedence::Power;
    pending.depth = (pending_.empty() ? 0 : pending_.back().depth) + (nests ? 1 : 0);
    if (pending.depth > kMaxDepth)
      throw Fault(pending.token.place, "this expression is nested more than {} levels deep; give its parts names",
                  kMaxDepth);
    pending_.push_back(pending);
  }

  void push_infix(const Token& op, Precedence precedence) {
    reduce_tighter_than(precedence);
    if (waiting() == precedence) {
      if (precedence == Precedence::Comparison)
        throw Fault(op.place, "comparisons do not chain; join them with 'and', as in a < b and b < c");
      if (precedence != Precedence::Power) reduce();
    }
    push({Kind::Infix, op, precedence});
  }

  void reduce_tighter_than(Precedence precedence) {
    while (waiting() > precedence) reduce();
  }

  /// Applies the latest operator.
  void reduce() {
    const Pending op = pending_.back();
    pending_.pop_back();
    scope_.at(op.token);
    const Operand right = operands_.back();
    if (op.kind == Kind::Infix) operands_.pop_back();
    Operand& result = operands_.back();
    result = op.kind == Kind::Infix ? apply_infix(op.token, result, right) : apply_prefix(op.token, right);
  }

  void open_call(const Token& function) {
    require_function(function);
    push({Kind::Call, lexer_.take(), Precedence::Bracket, function, operands_.size()});
    if (lexer_.peek().is(")")) throw wrong_arguments(function, 0);
  }

  void close_bracket() {
    const Pending open = pending_.back();
    pending_.pop_back();
    lexer_.close(open.token, open.kind == Kind::Call ? "an operator, ',' or " : "an operator or ");
    if (open.kind == Kind::Group) return;

    const auto first = operands_.begin() + static_cast<std::ptrdiff_t>(open.first_argument);
    scope_.at(open.function);
    const Value result = call(open.function, {first, operands_.end()});
    operands_.erase(first, operands_.end());
    operands_.push_back({result, open.function});
  }

  void read_subscript() {
    Operand& operand = operands_.back();
    const Value vector = operand.value();
    const Token open = lexer_.take();
    const std::optional<Size> length = vector.size();
    if (!length) throw Fault(open.place, "'[' needs a vector on its left, and this is a scalar");
    operand.meaning = next_index() ? read_gather(vector, open) : read_range(vector, *length, open);
  }

  const Index* next_index() const {
    const Scope::Symbol* symbol = scope_.find(lexer_.peek().text);
    return symbol == nullptr ? nullptr : std::get_if<Index>(&symbol->meaning);
  }

  Value read_gather(Value vector, const Token& open) {
    const Index index = *next_index();
    const Token name = lexer_.take();
    if (lexer_.peek().is("["))
      throw Fault(lexer_.peek().place, "an index takes no subscript; write v[{}][...]", name.text);
    lexer_.close(open);
    scope_.at(open);
    return gather(vector, index);
  }

  Value read_range(Value vector, const Size& length, const Token& open) {
    const Size begin = lexer_.peek().is(":") ? 0 : parse_position(lexer_, scope_, length);
    std::optional<Size> end;
    if (lexer_.accept(":")) {
      end = lexer_.peek().is("]") || lexer_.peek().is(":") ? length : parse_position(lexer_, scope_, length);
      if (lexer_.peek().is(":")) throw Fault(lexer_.peek().place, "a slice has no step");
    }
    lexer_.close(open, end ? "" : "':' or ");
    scope_.at(open);
    return end ? slice(vector, begin, *end) : element(vector, begin);
  }

  Lexer& lexer_;
  Scope& scope_;
  std::vector<Operand> operands_;
  std::vector<Pending> pending_;
};

}  // namespace

Value parse_expression(Lexer& lexer, Scope& scope) { return ExpressionParser(lexer, scope).parse(); }

}  // namespace vecfuse::lang
