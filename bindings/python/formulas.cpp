#include "bindings/python/formulas.hpp"

#include <algorithm>

#include "lang/grammar.hpp"

namespace vecfuse::python {

Size to_size(const std::string& formula) {
  try {
    lang::Lexer lexer(formula);
    lang::Scope scope({});
    Size size = lang::parse_size(lexer, scope);
    if (lexer.peek().kind != lang::Token::Kind::EndOfText) throw lexer.unexpected("an operator");
    return size;
  } catch (const lang::Fault& fault) {
    array::fail(fmt::format("{} is not a size: {}", lang::quote(formula), fault.what()));
  }
}

Shape to_shape(const Formulas& formulas) {
  Shape shape(formulas.size());
  std::ranges::transform(formulas, shape.begin(), to_size);
  return shape;
}

Formulas to_formulas(const Shape& shape) {
  Formulas formulas(shape.size());
  std::ranges::transform(shape, formulas.begin(), &Size::to_string);
  return formulas;
}

}  // namespace vecfuse::python
