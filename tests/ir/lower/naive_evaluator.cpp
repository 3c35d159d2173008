#include "tests/ir/lower/naive_evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

namespace vecfuse::test {
namespace {

using array::Op;
using Place = std::vector<std::int64_t>;

Jet operator+(Jet a, Jet b) { return {a.value + b.value, a.first + b.first, a.second + b.second}; }
Jet operator*(Jet a, Jet b) {
  return {a.value * b.value, a.first * b.value + a.value * b.first,
          a.second * b.value + 2 * a.first * b.first + a.value * b.second};
}
Jet chain(Jet x, double value, double slope, double bend) {
  return {value, slope * x.first, bend * x.first * x.first + slope * x.second};
}
Jet operator-(Jet x) { return chain(x, -x.value, -1, 0); }
Jet exp(Jet x) { return chain(x, std::exp(x.value), std::exp(x.value), std::exp(x.value)); }
Jet log(Jet x) { return chain(x, std::log(x.value), 1 / x.value, -1 / (x.value * x.value)); }
Jet inverse(Jet x) { return chain(x, 1 / x.value, -std::pow(x.value, -2), 2 * std::pow(x.value, -3)); }

Jet map_element(std::string_view name, const std::vector<Jet>& x) {
  if (name == "-") return x.size() == 1 ? -x[0] : x[0] + -x[1];
  if (name == "+") return x[0] + x[1];
  if (name == "*") return x[0] * x[1];
  if (name == "/") return x[0] * inverse(x[1]);
  if (name == "<") return {x[0].value < x[1].value ? 1.0 : 0.0};
  if (name == "floor") return {std::floor(x[0].value)};
  if (name == "select") return x[0].value != 0 ? x[1] : x[2];
  if (name == "sin") return chain(x[0], std::sin(x[0].value), std::cos(x[0].value), -std::sin(x[0].value));
  if (name == "normal_lpdf") {
    const Jet z = (x[0] + -x[1]) * inverse(x[2]);
    return Jet{-0.5} * z * z + -log(x[2]) + Jet{-0.5 * std::log(2 * std::acos(-1.0))};
  }
  throw std::logic_error("the naive evaluator has no " + std::string(name));
}

Jet reduce(std::string_view name, const std::vector<Jet>& line) {
  Jet total{name == "prod" ? 1.0 : 0.0};
  if (name == "max") {
    const double top = std::ranges::max(line, {}, &Jet::value).value;
    for (const Jet x : line) total = total + (x.value == top ? x : Jet());
    return total * Jet{1.0 / static_cast<double>(std::ranges::count(line, top, &Jet::value))};
  }
  for (const Jet x : line) total = name == "prod" ? total * x : total + (name == "logsumexp" ? exp(x) : x);
  if (name == "mean") return total * Jet{1.0 / static_cast<double>(line.size())};
  return name == "logsumexp" ? log(total) : total;
}

/// The last axis runs fastest.
void for_each_place(const Place& shape, const std::function<void(const Place&)>& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  for (Place place(shape.size());;) {
    visit(place);
    std::size_t axis = shape.size();
    while (axis > 0 && ++place[axis - 1] == shape[axis - 1]) place[--axis] = 0;
    if (axis == 0) return;
  }
}

struct Dense {
  Place shape;
  std::vector<Jet> values{};

  /// With broadcasting.
  Jet at(const Place& place) const {
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t along = shape[axis] == 1 ? 0 : place.at(place.size() - shape.size() + axis);
      if (along < 0 || along >= shape[axis]) throw std::out_of_range("a position is out of range");
      position = position * shape[axis] + along;
    }
    return values.at(position);
  }
};

class Evaluator {
 public:
  Evaluator(const array::Graph& graph, const Data& data) : graph_(graph), data_(data) {
    for (const std::string& name : graph.size_names) sizes_[name] = std::llround(data.at(name).values[0]);
  }

  std::vector<std::vector<Jet>> run(const std::vector<double>& x, const std::vector<double>& direction) {
    std::size_t offset = 0;
    for (array::NodeId id = 0; id < graph_.node_count(); ++id) {
      const array::Node& node = graph_[id];
      Dense result;
      for (const ir::SizeId size : node.shape) result.shape.push_back(length(size));
      for_each_place(result.shape, [&](const Place& place) {
        const std::size_t position = result.values.size();
        if (node.op != Op::Input || !node.varies) return result.values.push_back(element(node, place, position));
        const std::size_t at =
            offset + (graph_.inputs[node.input()].by_columns ? by_columns(result.shape, place) : position);
        result.values.push_back({x.at(at), direction.at(at)});
      });
      if (node.op == Op::Input && node.varies) offset += result.values.size();
      nodes_.push_back(std::move(result));
    }
    std::vector<std::vector<Jet>> outputs;
    for (const array::Named& output : graph_.outputs()) outputs.push_back(nodes_[output.node].values);
    return outputs;
  }

 private:
  std::int64_t length(ir::SizeId size) const { return ir::evaluate(graph_.sizes[size], sizes_); }

  static std::size_t by_columns(Place shape, Place place) {
    std::swap(shape.back(), shape[shape.size() - 2]);
    std::swap(place.back(), place[place.size() - 2]);
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + place[axis];
    return position;
  }

  Jet element(const array::Node& node, const Place& place, std::size_t position) const {
    const auto operand = [&](std::size_t k) -> const Dense& { return nodes_[node.operands[k]]; };
    switch (node.op) {
      case Op::Input:
        return {data_.at(graph_.inputs[node.input()].name).values[position] - graph_.inputs[node.input()].from};
      case Op::Constant: return {node.constant()};
      case Op::Count: return {static_cast<double>(length(node.counted()))};
      case Op::Iota: return {static_cast<double>(position)};
      case Op::Let:
      case Op::Reshape: return operand(0).values.at(position);
      case Op::Broadcast: return operand(0).at(place);
      case Op::Map: {
        std::vector<Jet> arguments;
        arguments.reserve(node.operands.size());
        for (const array::NodeId id : node.operands) arguments.push_back(nodes_[id].at(place));
        return map_element(node.function().name, arguments);
      }
      case Op::Transpose: {
        Place source(place.size());
        for (std::size_t axis = 0; axis < place.size(); ++axis) source[node.axes[axis]] = place[axis];
        return operand(0).at(source);
      }
      case Op::Reduce:
      case Op::Along: return along(node, place);
      case Op::Concat: return joined(node, place);
      case Op::Subscript: return subscripted(node, place);
      case Op::Matmul: return product(operand(0), operand(1), place);
      case Op::ScatterAdd: {
        Jet total;
        for_each_place(operand(1).shape, [&](Place row) {
          if (std::llround(operand(1).at(row).value) != place[0]) return;
          row.insert(row.end(), place.begin() + 1, place.end());
          total = total + operand(0).at(row);
        });
        return total;
      }
      default: throw std::logic_error("the naive evaluator lacks an op");
    }
  }

  Jet along(const array::Node& node, Place place) const {
    const Dense& v = nodes_[node.operands[0]];
    const bool drops = place.size() < v.shape.size();
    Place lengths;
    for (const std::size_t axis : node.axes) {
      if (drops) place.insert(place.begin() + static_cast<std::ptrdiff_t>(axis), 0);
      lengths.push_back(v.shape[axis]);
    }
    std::vector<Jet> line;
    for_each_place(lengths, [&](const Place& inner) {
      Place source = place;
      for (std::size_t k = 0; k < inner.size(); ++k) source[node.axes[k]] = inner[k];
      line.push_back(v.at(source));
    });
    const std::string_view name = node.function().name;
    if (node.op == Op::Reduce) return reduce(name, line);
    if (name == "cumsum") return reduce("sum", {line.begin(), line.begin() + place[node.axes[0]] + 1});
    const Jet share = v.at(place) + -reduce("logsumexp", line);
    return name == "softmax" ? exp(share) : share;
  }

  Jet joined(const array::Node& node, Place place) const {
    std::int64_t& along = place[node.axes[0]];
    for (const array::NodeId id : node.operands) {
      const std::int64_t count = nodes_[id].shape.empty() ? 1 : nodes_[id].shape[node.axes[0]];
      if (along < count) return nodes_[id].at(place);
      along -= count;
    }
    throw std::out_of_range("a position is past the last part");
  }

  Jet subscripted(const array::Node& node, Place place) const {
    std::ptrdiff_t rank = 0;
    for (std::size_t k = 1; k < node.operands.size(); ++k)
      rank = std::max(rank, std::ssize(nodes_[node.operands[k]].shape));
    const auto first = place.begin() + static_cast<std::ptrdiff_t>(node.axes.empty() ? 0 : node.axes[0]);
    const Place in_indices(first, first + rank);
    place.erase(first, first + rank);
    Place source;
    std::size_t axis = 0;
    std::size_t index = 0;
    for (const array::Selection& each : node.selections) {
      switch (each.kind) {
        case Subscript::Kind::Element: source.push_back(length(each.begin)); break;
        case Subscript::Kind::Range: source.push_back(length(each.begin) + each.step * place[axis++]); break;
        case Subscript::Kind::Index:
          source.push_back(std::llround(nodes_[node.operands[++index]].at(in_indices).value));
          break;
        default: ++axis;
      }
    }
    return nodes_[node.operands[0]].at(source);
  }

  static Jet product(const Dense& a, const Dense& b, Place place) {
    if (b.shape.size() == 1) place.push_back(0);
    if (a.shape.size() == 1) place.insert(place.end() - 1, 0);
    Jet total;
    for (std::int64_t k = 0; k < a.shape.back(); ++k) {
      Place in_a = place;
      Place in_b = place;
      in_a.back() = in_b[place.size() - 2] = k;
      total = total + a.at(in_a) * b.at(b.shape.size() == 1 ? Place{k} : in_b);
    }
    return total;
  }

  const array::Graph& graph_;
  const Data& data_;
  ir::SizeValues sizes_;
  std::vector<Dense> nodes_;
};

}  // namespace

std::vector<std::vector<Jet>> evaluate_naively(const array::Graph& graph, const Data& data,
                                               const std::vector<double>& x, const std::vector<double>& direction) {
  return Evaluator(graph, data).run(x, direction);
}

}  // namespace vecfuse::test
