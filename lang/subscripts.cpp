#include <algorithm>

#include "lang/grammar.hpp"

namespace vecfuse::lang {
namespace {

/// A position as it is written, before it is known which axis it is for.
struct Bound {
  Size position;
  Place place;
  bool counts_back = false;  ///< It is a negative literal, without its sign.
};

struct Item {
  Subscript subscript;
  std::optional<Bound> begin{};
  std::optional<Bound> end{};
};

bool ends_part(const Token& token) { return token.is(",") || token.is(":") || token.is("]"); }

/// Whether what comes next has only the names of sizes, and so needs no nodes.
bool is_plain_size(Lexer lexer, const Scope& scope) {
  while (!ends_part(lexer.peek()) && !lexer.peek().ends_line()) {
    const Token token = lexer.take();
    if (token.is("[") || (token.is_name() && lexer.peek().is("("))) return false;
    const Scope::Symbol* symbol = token.is_name() ? scope.find(token.text) : nullptr;
    if (symbol != nullptr && symbol->role != Scope::Role::Size && symbol->role != Scope::Role::DataScalar) return false;
  }
  return true;
}

std::optional<Bound> accept_negative_literal(Lexer& lexer) {
  Lexer ahead = lexer;
  if (!ahead.accept("-") || !ahead.peek().is_number()) return std::nullopt;
  const Token literal = ahead.take();
  if (!ends_part(ahead.peek())) return std::nullopt;
  const Place place = std::exchange(lexer, ahead).peek().place;
  return Bound{integer_of(literal), place, true};
}

bool is_never_positive(const Size& size) { return ir::never_negative(Size(0) - size); }

class SubscriptParser {
 public:
  SubscriptParser(Lexer& lexer, Scope& scope, Value array)
      : lexer_(lexer), scope_(scope), array_(array), shape_(array.shape()) {}

  Value parse() {
    const Token open = lexer_.take();
    std::vector<Item> items;
    do {
      if (items.size() > 2 * array::kMostAxes) throw Fault(lexer_.peek().place, "there are too many subscripts");
      items.push_back(item());
    } while (lexer_.accept(","));
    lexer_.close(open, items.back().subscript.kind == Subscript::Kind::Element ? "',', ':' or " : "',' or ");

    const auto takes_axis = [](const Item& each) { return each.subscript.kind < Subscript::Kind::NewAxis; };
    const auto taken = static_cast<std::size_t>(std::ranges::count_if(items, takes_axis));
    if (shape_.empty() && taken > 0) throw Fault(open.place, "'[' needs a vector on its left, and this is a scalar");
    std::vector<Subscript> subscripts;
    std::size_t axis = 0;
    for (Item& each : items) {
      if (each.subscript.kind == Subscript::Kind::Ellipsis) axis += shape_.size() - std::min(taken, shape_.size());
      if (each.begin && axis < shape_.size()) each.subscript.begin = position(*each.begin, axis);
      if (each.end && axis < shape_.size()) each.subscript.end = position(*each.end, axis);
      axis += takes_axis(each) ? 1 : 0;
      subscripts.push_back(each.subscript);
    }
    scope_.at(open);
    return subscript(array_, subscripts);
  }

 private:
  Item item() {
    if (lexer_.accept("...")) return {Subscript::ellipsis()};
    if (scope_.find("None") == nullptr && lexer_.accept("None")) return {Subscript::new_axis()};
    Item read{Subscript::all()};
    if (!lexer_.peek().is(":")) {
      const Place place = lexer_.peek().place;
      Value index;
      read.begin = bound(index);
      if (!lexer_.peek().is(":"))
        return read.begin ? Item{{Subscript::Kind::Element}, read.begin} : Item{Subscript::by(index)};
      if (!read.begin) throw no_size(place);
    }
    lexer_.take();
    if (!ends_part(lexer_.peek())) read.end = size_bound();
    if (lexer_.accept(":") && !ends_part(lexer_.peek())) {
      const Bound step = size_bound();
      if (!step.position.is_constant()) throw Fault(step.place, "the step of a slice must be an integer");
      read.subscript.step = step.counts_back ? -step.position.constant() : step.position.constant();
    }
    return read;
  }

  static Fault no_size(Place place) {
    return {place, "the bounds of a slice must be made of size names, integers and scalars of the data"};
  }

  Bound size_bound() {
    const Place place = lexer_.peek().place;
    Value unused;
    if (const std::optional<Bound> read = bound(unused)) return *read;
    throw no_size(place);
  }

  /// If the expression is no size, it goes to `otherwise`.
  std::optional<Bound> bound(Value& otherwise) {
    const Token first = lexer_.peek();
    if (std::optional<Bound> back = accept_negative_literal(lexer_)) return back;
    if (is_plain_size(lexer_, scope_)) return Bound{parse_position(lexer_, scope_), first.place};
    scope_.nest(first);
    otherwise = parse_expression(lexer_, scope_);
    scope_.unnest();
    const std::optional<Size> size = as_size(otherwise);
    return size ? std::optional(Bound{*size, first.place}) : std::nullopt;
  }

  Size position(const Bound& bound, std::size_t axis) const {
    const auto& [given, place, counts_back] = bound;
    const Size& length = shape_[axis];
    if (!counts_back) {
      if (given == 0 || !is_never_positive(given)) return given;
      throw Fault(place, "only a negative literal counts from the end; write " + (length + given).to_string());
    }
    if (given == 0) throw Fault(place, "position -0 could be the start or the end; write 0, or leave the bound out");
    if (length.is_constant() && given.constant() > length.constant()) {
      throw Fault(place, "position -{} is out of range for {} of size {}", given.constant(),
                  shape_.size() == 1 ? "a vector" : "an axis", length.constant());
    }
    return length - given;
  }

  Lexer& lexer_;
  Scope& scope_;
  Value array_;
  Shape shape_;
};

}  // namespace

Value parse_subscript(Lexer& lexer, Scope& scope, Value array) { return SubscriptParser(lexer, scope, array).parse(); }

}  // namespace vecfuse::lang
