#include "api/c/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/c/boundary.hpp"
#include "io/text/cell.hpp"
#include "lang/grammar.hpp"

namespace vecfuse::api {
namespace {

Subscript parse_range(const std::string& item) {
  std::vector<std::optional<Size>> parts;
  for (const std::string& part : split(item, ':'))
    parts.push_back(part.empty() ? std::nullopt : std::optional(parse_size(part)));
  const Size step = parts.size() > 2 ? parts[2].value_or(1) : 1;
  if (parts.size() > 3 || !step.is_constant())
    array::fail(
        fmt::format("{} is not a slice of the form begin:end:step, whose step is an integer", lang::quote(item)));
  return Subscript::range(parts[0], parts[1], step.constant());
}

}  // namespace

Size parse_size(std::string_view formula) try {
  lang::Scope scope({});
  lang::Lexer lexer(formula);
  Size size = lang::parse_size(lexer, scope);
  if (lexer.peek().kind != lang::Token::Kind::EndOfText) throw lexer.unexpected("the end of the size");
  return size;
} catch (const lang::Fault& fault) {
  array::fail(fmt::format("{} is not a size: {}", lang::quote(formula), fault.what()));
}

Shape parse_shape(std::string_view formulas) {
  Shape shape;
  for (const std::string& formula : split(io::trim(formulas), ',')) shape.push_back(parse_size(formula));
  return shape;
}

std::vector<Subscript> parse_subscripts(std::string_view items, std::span<const Value> indices) {
  const std::vector<std::string> parts = split(items, ',');
  if (const auto marks = std::ranges::count(parts, "?"); marks != std::ssize(indices))
    array::fail(
        fmt::format("the subscript {} takes {} indices, but has {}", lang::quote(items), marks, indices.size()));
  std::vector<Subscript> subscripts;
  auto index = indices.begin();
  for (const std::string& item : parts) {
    if (item == "?") {
      subscripts.push_back(Subscript::by(*index++));
    } else if (item == "None" || item == "...") {
      subscripts.push_back(item == "None" ? Subscript::new_axis() : Subscript::ellipsis());
    } else {
      subscripts.push_back(item.find(':') != std::string::npos ? parse_range(item) : Subscript::at(parse_size(item)));
    }
  }
  return subscripts;
}

}  // namespace vecfuse::api
