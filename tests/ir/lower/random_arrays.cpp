#include "tests/ir/lower/random_arrays.hpp"

#include <algorithm>
#include <numeric>

#include "ir/array/interface.hpp"

namespace vecfuse::test {
namespace {

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {
    for (const char* name : {"A", "B", "C", "D"}) {
      const auto length = choose<std::int64_t>({0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 5, 8, 8, 9, 9, 16, 17, 37, 65, 90});
      sizes_[name] = length;
      data_[name] = static_cast<double>(length);
      builder_.count(Size(name));
    }
  }

  RandomArrays run() {
    values_.push_back(input(shape(2), true));
    for (int step = 0; step < 8; ++step) {
      const Value v = random_.below(4) == 0 ? input(shape(random_.below(5)), chance()) : recent();
      const Value result = operation(v);
      if (count(result.shape()) <= kMostElements && result.shape().size() <= 5) values_.push_back(sin(result));
      if (count(result.shape()) <= kMostElements && chance()) bare_ = result;
    }
    Value total = 0;
    for (const Value v : values_) total = total + sum(v * input(v.shape(), false));
    builder_.output("total", total);
    builder_.output("array", bare_.value_or(values_.back()));
    return {builder_.build(), data_};
  }

 private:
  static constexpr std::int64_t kMostElements = 1500;

  template <class T>
  T choose(const std::vector<T>& among) {
    return among[random_.below(among.size())];
  }
  bool chance() { return random_.below(2) == 0; }
  std::int64_t length(const Size& size) const { return ir::evaluate(size, sizes_); }
  std::int64_t count(const Shape& of) const { return length(array::element_count(of)); }
  Value recent() { return chance() ? values_.back() : choose(values_); }
  Size size() {
    return choose<Size>({Size("A"), Size("B"), Size("C"), Size("D"), Size("A"), Size("B"), Size("C") + 1, 1, 3});
  }

  Shape shape(std::size_t rank) {
    Shape made(rank);
    std::ranges::generate(made, [this] { return size(); });
    while (count(made) > kMostElements) made[random_.below(rank)] = 2;
    return made;
  }

  std::string with_data(const Shape& of, Vector values) {
    const std::string name = "input" + std::to_string(data_.size());
    std::vector<std::size_t> lengths;
    for (const Size& each : of) lengths.push_back(length(each));
    data_[name] = Array(lengths, std::move(values));
    return name;
  }

  Value input(const Shape& of, bool varies) {
    if (!varies) return builder_.data(with_data(of, random_.vector(count(of), -1, 1)), of);
    return builder_.param("p" + std::to_string(parameters_++), of,
                          {.by_columns = of.size() > 1 && random_.below(4) == 0});
  }

  /// Declared or computed. The size is not 0.
  Value index(const Shape& of, const Size& into) {
    Vector entries = random_.indices(count(of), length(into));
    if (random_.below(3) == 0) return floor(builder_.data(with_data(of, entries), of) + 0.25);
    for (double& entry : entries) entry += 1;
    const Value declared = builder_.index(with_data(of, entries), of, into, 1);
    return of.empty() || chance() ? declared : subscript(declared, {Subscript::range({}, {}, -1)});
  }

  /// Of a shape that broadcasts with this one.
  Value partner(Shape of) {
    const std::size_t rank = of.size();
    if (chance()) of.erase(of.begin(), of.begin() + static_cast<std::ptrdiff_t>(random_.below(of.size() + 1)));
    for (Size& each : of) {
      if (random_.below(3) == 0) each = each == 1 ? Size(3) : Size(1);
    }
    if (random_.below(5) == 0) of.insert(of.begin(), of.size() == rank ? size() : 1);
    const auto known = std::ranges::find(values_, of, &Value::shape);
    return known != values_.end() && chance() ? *known : input(of, chance());
  }

  Value operation(Value v) {
    const Shape of = v.shape();
    const int axis = static_cast<int>(random_.below(std::max<std::size_t>(of.size(), 1)));
    switch (random_.below(of.empty() ? 3 : 14)) {
      case 0:
      case 1: return elementwise(v);
      case 2: return stack({v, input(of, chance()), sin(v)}, Axis(chance() ? axis : -1));
      case 3:
      case 4:
      case 5: return reduction(v, axis);
      case 6: return call(choose<std::string_view>({"cumsum", "softmax", "log_softmax"}), {v}, Axis(axis));
      case 7:
      case 8:
      case 9: return subscripted(v);
      case 10: return rearranged(v);
      case 11: return joined(v, axis);
      case 12: return product(v);
      default: return scattered(v);
    }
  }

  Value elementwise(Value v) {
    const Value other = partner(v.shape());
    switch (random_.below(5)) {
      case 0: return v * other;
      case 1: return other - v;
      case 2: return v / (2 + sin(other));
      case 3: return select(input(other.shape(), false) < 0, v, other);
      default: return normal_lpdf(v, 0.5, 2 + sin(other));
    }
  }

  Value reduction(Value v, int axis) {
    const Shape of = v.shape();
    std::vector axes{axis};
    if (const int other = static_cast<int>(random_.below(of.size())); other != axis && chance()) axes.push_back(other);
    const bool is_whole = random_.below(6) == 0;
    const bool has_terms =
        is_whole ? count(of) > 0 : std::ranges::all_of(axes, [&](int k) { return length(of[k]) > 0; });
    const auto name = has_terms ? choose<std::string_view>({"sum", "prod", "mean", "max", "min", "logsumexp"})
                                : choose<std::string_view>({"sum", "prod"});
    // Whether two computed values tie is a matter of rounding, so a maximum gets terms that cannot.
    const Value terms = name == "max" || name == "min" ? v + input(of, false) : v;
    return call(name, {name == "prod" ? 1 + terms / (2 + 0.25 * static_cast<double>(count(of))) : terms},
                is_whole ? std::nullopt : std::optional(Axis(axes, chance())));
  }

  Value subscripted(Value v) {
    const Shape of = v.shape();
    if (of.size() == 2 && length(of[1]) > 0 && random_.below(6) == 0)
      return subscript(v, {Subscript::by(builder_.arange(of[0])), Subscript::by(index({of[0]}, of[1]))});
    const Shape of_indices = shape(random_.below(3));
    std::vector<Subscript> items;
    for (const Size& each : of) {
      if (random_.below(6) == 0) items.push_back(Subscript::new_axis());
      Shape own = of_indices;
      if (!own.empty() && chance()) own[random_.below(own.size())] = 1;
      switch (length(each) == 0 ? 0 : random_.below(8)) {
        case 0:
        case 1: items.push_back(Subscript::all()); break;
        case 2: items.push_back(Subscript::at(choose<Size>({0, -1, quotient(each, 2)}))); break;
        case 3: items.push_back(chance() ? Subscript::range(1, {}) : Subscript::range({}, -1)); break;
        case 4: items.push_back(Subscript::range({}, {}, choose<std::int64_t>({-1, 2, 3, -2}))); break;
        default: items.push_back(Subscript::by(index(own, each)));
      }
    }
    return subscript(v, items);
  }

  Value rearranged(Value v) {
    Shape of = v.shape();
    std::vector<int> axes(of.size());
    std::iota(axes.begin(), axes.end(), 0);
    for (std::size_t k = 1; k < axes.size(); ++k) std::swap(axes[k], axes[random_.below(k + 1)]);
    switch (random_.below(5)) {
      case 0: std::ranges::reverse(of); return reshape(v, of);
      case 1: return reshape(v, {of[0], -1});
      case 2: of.insert(of.begin(), size()); return broadcast_to(v, of);
      default: return transpose(v, axes);
    }
  }

  Value joined(Value v, int axis) {
    Shape of = v.shape();
    of[axis] = size();
    const Value other = input(of, chance());
    return concat(chance() ? std::vector{other, v} : std::vector{v, other, v}, Axis(axis));
  }

  Value product(Value v) {
    const Shape of = v.shape();
    const bool is_left = chance();
    const Size inner = is_left || of.size() == 1 ? of.back() : of[of.size() - 2];
    Shape other{inner};
    if (random_.below(3) > 0) other.insert(is_left ? other.end() : other.begin(), size());
    if (other.size() == 2 && of.size() > 2 && chance()) other.insert(other.begin(), of[of.size() - 3]);
    if (count(other) * count(of) > 40 * kMostElements) return v;
    const bool is_transposed = other.size() == 2 && chance();
    if (is_transposed) std::ranges::reverse(other);
    Value given = input(other, chance());
    if (is_transposed) given = transpose(given);
    if (random_.below(4) == 0) given = chance() ? sin(given) : -given / 2;
    return is_left ? matmul(v, given) : matmul(given, v);
  }

  Value scattered(Value v) {
    const Shape of = v.shape();
    const Shape rows(of.begin(),
                     of.begin() + static_cast<std::ptrdiff_t>(1 + random_.below(std::min<std::size_t>(of.size(), 2))));
    const Size into = size() + 1;
    return scatter_add(v, builder_.index(with_data(rows, random_.indices(count(rows), length(into))), rows, into));
  }

  Random random_;
  Builder builder_;
  ir::SizeValues sizes_;
  Data data_;
  std::vector<Value> values_;
  std::optional<Value> bare_;
  int parameters_ = 0;
};

}  // namespace

RandomArrays random_arrays(std::uint64_t seed) { return Generator(seed).run(); }

}  // namespace vecfuse::test
