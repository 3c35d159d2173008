#include "tests/support/random_program.hpp"

#include <array>

namespace vecfuse::test {
namespace {

// These keep operands inside a function's domain, and results of a modest size.
Value bounded(Value x) { return x / (1 + abs(x)); }
Value positive(Value x) { return 1.2 + bounded(x); }

using Unary = Value (*)(Value);
using Binary = Value (*)(Value, Value);

const auto kUnary = std::to_array<Unary>({
    [](Value x) { return -x; },
    [](Value x) { return 3 * x; },
    [](Value x) { return x / 3; },
    [](Value x) { return abs(x - 0.3); },
    [](Value x) { return pow(bounded(x), 2); },
    [](Value x) { return sqrt(positive(x)); },
    [](Value x) { return exp(bounded(x)); },
    [](Value x) { return expm1(bounded(x)); },
    [](Value x) { return log(positive(x)); },
    [](Value x) { return log1p(positive(x)); },
    [](Value x) { return tan(bounded(x)); },
    [](Value x) { return lgamma(positive(x)); },
    [](Value x) { return digamma(positive(x)); },
    [](Value x) { return logit(0.4 * positive(x)); },
    [](Value x) { return log1mexp(-positive(x)); },
    sin,
    cos,
    atan,
    tanh,
    erf,
    erfc,
    logistic,
    softplus,
    mean,
    min,
    max,
    logsumexp,
});

const auto kBinary = std::to_array<Binary>({
    [](Value a, Value b) { return a + b; },
    [](Value a, Value b) { return a - b; },
    [](Value a, Value b) { return a * bounded(b); },
    [](Value a, Value b) { return a / positive(b); },
    [](Value a, Value b) { return select(a < 0.4 || b >= 0.7, a, b); },
    [](Value a, Value b) { return a * (b <= 0.6 && !(a > 0.8)); },
    [](Value a, Value b) { return min(a, b + 0.01); },
    [](Value a, Value b) { return max(a, b + 0.01); },
    [](Value a, Value b) { return pow(positive(a), bounded(b)); },
    [](Value a, Value b) { return xlogy(a, positive(b)); },
    [](Value a, Value b) { return lbeta(positive(a), positive(b)); },
    [](Value a, Value b) { return normal_lpdf(bounded(a), 0.2, positive(b)); },
    logaddexp,
});

class Generator {
 public:
  explicit Generator(std::uint64_t seed)
      : random_(seed), in_(builder_), pool_{in_.s, in_.d, in_.a, in_.w, in_.y, in_.x} {}

  Program run(int operations) {
    for (int i = 0; i < operations; ++i) pool_.push_back(next());
    Value objective = 0;
    std::vector<Value> parts;
    for (std::size_t i = pool_.size() - 1; i > 5; i -= 1 + random_.below(4)) {
      objective = objective + sum(sin(pool_[i]));
      if (parts.size() < 4) parts.push_back(pool_[i]);
    }
    builder_.output("objective", objective);
    builder_.output("vector", concat(parts));
    return builder_.build();
  }

 private:
  /// Favours recent values, so that programs get deep.
  template <class Fits>
  Value pick(Fits fits) {
    for (std::size_t tries = 0;; ++tries) {
      const Value value = pool_[pool_.size() - 1 - random_.below(std::min(pool_.size(), 3 + tries))];
      if (fits(value.size())) return value;
    }
  }
  Value any() {
    return pick([](const auto&) { return true; });
  }
  Value sized(const char* name) {
    return pick([name](const auto& size) { return size == Size(name); });
  }

  /// Keeps a total over `rows` of a modest size however many they are, or its sine would be all rounding error.
  Value scaled(Value total, Value rows) {
    return rows.size() ? total / (1 + builder_.count(*rows.size()) / 16) : total;
  }

  Value fitting(Value a) {
    return pick([&](const auto& size) { return !size || !a.size() || size == a.size(); });
  }

  Value next() {
    const Value a = any();
    switch (random_.below(17)) {
      case 0: return gather(sized("J"), in_.g);
      case 1: return scaled(scatter_add(sized("N"), in_.g), in_.x);
      case 2: return matmul(in_.m, sized("K"));
      case 3: return scaled(matmul(sized("N"), in_.m), in_.x);
      case 4: return concat({a, any()});
      case 5:
        return a.size() ? element(a, random_.below(2) == 0 ? Size(0) : *a.size() - 1) : builder_.count(Size("J")) * a;
      case 6: {
        const Value longer = tanh(concat({a, in_.s}));
        return slice(longer, 1, *longer.size()) - 0.5 * slice(longer, 0, *longer.size() - 1);
      }
      case 16: {
        const std::size_t kind = random_.below(3);
        if (kind < 2) return scaled(kind == 0 ? sum(a) : cumsum(a), a);
        const Value b = fitting(a);
        return scaled(dot(bounded(a), b), a + b);
      }
      case 7:
      case 8:
      case 9:
      case 10: return kUnary[random_.below(kUnary.size())](a);
      default: {
        const Value b = fitting(a);
        return kBinary[random_.below(kBinary.size())](a, b);
      }
    }
  }

  Random random_;
  Builder builder_;
  Operands in_;
  std::vector<Value> pool_;
};

}  // namespace

Program random_program(std::uint64_t seed, int operations) { return Generator(seed).run(operations); }

}  // namespace vecfuse::test
