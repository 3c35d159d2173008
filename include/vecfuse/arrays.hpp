#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "vecfuse/value.hpp"

// Operations on whole arrays, with NumPy's meaning (docs/arrays.md). Axes count from 0, or if negative from the end.
//
//     Value terms = log(weight) + normal_lpdf(subscript(y, {Subscript::all(), Subscript::new_axis()}), mu, sigma);
//     Value lp = sum(logsumexp(terms, Axis(1)));
namespace vecfuse {

/// What a function works along. Only a reduction takes several, or keeps them with the length 1:
/// `Axis(1)`, `Axis({0, 2})` or `Axis({1}, true)`.
struct Axis {
  explicit Axis(int number) : Axis({number}, false) {}
  explicit Axis(std::initializer_list<int> several, bool keepdims = false) : numbers(several), keeps(keepdims) {}
  explicit Axis(std::vector<int> several, bool keepdims = false) : numbers(std::move(several)), keeps(keepdims) {}

  std::vector<int> numbers;
  bool keeps;
};

Value sum(Value v, const Axis& axis);
Value mean(Value v, const Axis& axis);
Value max(Value v, const Axis& axis);
Value min(Value v, const Axis& axis);
Value logsumexp(Value v, const Axis& axis);
Value cumsum(Value v, const Axis& axis);
Value prod(Value v, const std::optional<Axis>& axis = {});
/// With Stan's divisor, which is one less than the count.
Value variance(Value v, const std::optional<Axis>& axis = {});
Value sd(Value v, const std::optional<Axis>& axis = {});
/// Only a vector needs no axis.
Value softmax(Value v, const std::optional<Axis>& axis = {});
Value log_softmax(Value v, const std::optional<Axis>& axis = {});

/// One item between the brackets of `v[...]`. A negative constant position counts from the end.
struct Subscript {
  enum class Kind { Element, Range, Index, NewAxis, Ellipsis };

  static Subscript at(const Size& position) { return {Kind::Element, position}; }
  static Subscript range(std::optional<Size> begin, std::optional<Size> end, std::int64_t step = 1) {
    return {Kind::Range, std::move(begin), std::move(end), step};
  }
  static Subscript all() { return {Kind::Range}; }
  /// An Index, or positions from 0 that are computed from data.
  static Subscript by(Value index) { return {.kind = Kind::Index, .index = index}; }
  static Subscript new_axis() { return {Kind::NewAxis}; }
  static Subscript ellipsis() { return {Kind::Ellipsis}; }

  Kind kind;
  std::optional<Size> begin{};
  std::optional<Size> end{};
  std::int64_t step = 1;
  Value index{};
};

Value subscript(Value v, const std::vector<Subscript>& items);
/// By default the axes are reversed.
Value transpose(Value v, const std::vector<int>& axes = {});
/// One size may be -1, for whatever is left.
Value reshape(Value v, const Shape& shape);
Value broadcast_to(Value v, const Shape& shape);
Value concat(const std::vector<Value>& parts, const Axis& axis);
Value stack(const std::vector<Value>& parts, const Axis& axis = Axis(0));

/// Any function or operator of the language, by its name in text. A size or a number of an axis is passed as a Value,
/// such as Builder::count makes.
Value call(std::string_view name, const std::vector<Value>& arguments, const std::optional<Axis>& axis = {});
/// The size that a value is, if it is made of sizes, integers and scalars of the data.
std::optional<Size> as_size(Value v);

}  // namespace vecfuse
