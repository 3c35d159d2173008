// Random scans against the same steps written out one after another, which uses no rule or code of a scan.

#include <algorithm>
#include <map>

#include "tests/ir/recurrences/same_function.hpp"

namespace vecfuse::test {
namespace {

using Values = std::vector<Value>;

Values written_out(const ScanStep& step, Values states, const Values& sequences, std::int64_t steps) {
  std::vector<Values> histories;
  for (std::int64_t t = 0; t < steps; ++t) {
    Values rows;
    for (const Value sequence : sequences) rows.push_back(subscript(sequence, {Subscript::at(t)}));
    const Values results = step(states, rows);
    histories.resize(results.size());
    for (std::size_t k = 0; k < results.size(); ++k)
      histories[k].push_back(k < states.size() ? states[k] = broadcast_to(results[k], states[k].shape()) : results[k]);
  }
  Values stacked;
  for (const Values& history : histories) stacked.push_back(stack(history));
  return stacked;
}

/// All its arrays have shapes that broadcast with [K, M].
class RandomScan {
 public:
  RandomScan(std::uint64_t seed, bool is_written_out) : random_(seed), is_written_out_(is_written_out) {
    for (const char* name : {"T", "U"}) length(name, {1, 2, 3, 5});
    length("K", {1, 2, 3, 5, 9});
    length("M", {1, 4, 11});
    Values pool;
    for (const Shape& shape : shapes_) {
      pool.push_back(parameter(shape));
      pool.push_back(datum(shape));
    }
    for (const char* axis : {"T", "U"}) {
      for (int k = 0; k < 3; ++k) {
        Shape shape = any_shape();
        shape.insert(shape.begin(), steps(axis));
        sequences_[axis].push_back(k == 0 ? parameter(shape) : datum(shape, k == 2));
      }
    }
    table_ = parameter({3});
    Value total = 0;
    const Values results = loop("T", pool);
    for (const Value result : results)
      total = total + sum(sin(random_.below(2) == 0 ? result : subscript(result, {Subscript::at(-1)})));
    builder_.output("total", total);
    builder_.output("history", pick(results));
  }

  Program program() const { return builder_.build(); }
  Data data;

 private:
  void length(const std::string& name, const std::vector<int>& choices) {
    data[name] = choices[random_.below(choices.size())];
  }
  std::int64_t length(const Size& size) const {
    return size.is_constant() ? size.constant() : static_cast<std::int64_t>(data.at(size.to_string()).values[0]);
  }
  Size steps(const std::string& name) const { return is_written_out_ ? Size(length(Size(name))) : Size(name); }
  std::string new_name() { return "x" + std::to_string(names_++); }
  Value pick(const Values& values) { return values[random_.below(values.size())]; }
  const Shape& any_shape() { return shapes_[random_.below(shapes_.size())]; }

  Value parameter(const Shape& shape) { return builder_.param(new_name(), shape); }
  Value datum(const Shape& shape, bool is_index = false) {
    std::vector<std::size_t> lengths;
    std::size_t count = 1;
    for (const Size& size : shape) count *= lengths.emplace_back(length(size));
    const std::string name = new_name();
    data[name] = Array(lengths, is_index ? random_.indices(count, 3) : random_.vector(count, -1, 1));
    return is_index ? builder_.index(name, shape, 3) : builder_.data(name, shape);
  }

  Value operation(const Values& pool) {
    // Recent values are the step's own.
    const Value a = pool[pool.size() - 1 - random_.below(std::min<std::size_t>(pool.size(), 5))];
    const Value b = pick(pool);
    switch (random_.below(12)) {
      case 0: return a + b;
      case 1: return a - b;
      case 2: return a * b;
      case 3: return tanh(a + b);
      case 4: return a / (1 + b * b);
      case 5: return select(a > b, sin(a), 0.5 * b);
      case 6: return normal_lpdf(a, b, 2) * 0.3;
      case 7: return mean(a);
      case 8: return a.shape().empty() ? softplus(a) : logsumexp(a, Axis({0}, true));
      case 9: return a.shape().empty() ? -a : cumsum(a, Axis(-1)) * 0.2;
      case 10: return a.shape().empty() ? a * a : subscript(a, {Subscript::range({}, {}, -1)});
      default: return max(a, 0.1 * b);
    }
  }

  static Value reduced_to(Value value, const Shape& shape) {
    const Value whole = value + broadcast_to(0 * mean(value), shape);
    return whole.shape() == shape ? value : mean(value);
  }

  Values loop(const std::string& axis, const Values& outer) {
    Values initial(random_.below(4));
    for (Value& state : initial) state = broadcast_to(mean(pick(outer)), any_shape());
    if (!initial.empty()) initial[0] = pick(outer);
    const Values& sequences = sequences_.at(axis);
    const Random start = random_;
    const ScanStep step = [&](const Values& states, const Values& rows) {
      random_ = start;
      Values pool = outer;
      pool.insert(pool.end(), {rows[0], rows[1], gather(table_, rows[2])});
      pool.insert(pool.end(), states.begin(), states.end());
      if (!states.empty() && random_.below(4) == 0) pool.push_back(gather(table_ * mean(states[0]), rows[2]));
      for (std::size_t k = 2 + random_.below(8); k > 0; --k) pool.push_back(operation(pool));
      if (axis == "T" && random_.below(4) == 0) pool.push_back(mean(pick(loop("U", pool)), Axis(0)));
      Values results;
      for (const Value state : states) {
        const Value change = reduced_to(pool[pool.size() - 1 - random_.below(4)], state.shape());
        results.push_back(random_.below(3) == 0 ? state + change : change);
      }
      for (std::size_t k = random_.below(2) + (states.empty() ? 1 : 0); k > 0; --k) results.push_back(operation(pool));
      return results;
    };
    return is_written_out_ ? written_out(step, initial, sequences, length(Size(axis))) : scan(step, initial, sequences);
  }

  Random random_;
  bool is_written_out_;
  Builder builder_;
  std::vector<Shape> shapes_{{}, {}, {Size("M")}, {Size("K"), 1}, {Size("K"), Size("M")}};
  std::map<std::string, Values> sequences_;  ///< By axis: parameters, data and an index.
  Value table_;
  int names_ = 0;
};

void compare(std::uint64_t seed, const std::vector<Options>& strategies) {
  const RandomScan looped(seed, false);
  const std::string text = looped.program().to_text();
  std::string sizes;
  for (const char* name : {"T", "U", "K", "M"}) sizes += std::to_string(looped.data.at(name).values[0]) + " ";
  CAPTURE(seed, text, sizes);
  check_same_function(looped.program(), RandomScan(seed, true).program(), looped.data, 1e-10, strategies);
}

TEST_CASE("random scans agree with their steps written out", "[random]") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) compare(seed, {{Strategy::Arena}, {Strategy::Loops}});
}

TEST_CASE("random scans agree with them on every strategy and width", "[few-programs]") {
  for (std::uint64_t seed = 1000; seed < 1004; ++seed) compare(seed, cpu_configurations());
}

TEST_CASE("many more random scans", "[.long]") {
  for (std::uint64_t seed = 2000; seed < 2400; ++seed) compare(seed, {{Strategy::Arena}, {Strategy::Fused}});
  for (std::uint64_t seed = 3000; seed < 3100; ++seed) compare(seed, {{}});
}

}  // namespace
}  // namespace vecfuse::test
