#include "jit/tiling/order.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace vecfuse::jit {
namespace {

using Freedom = BodyOp::Freedom;

/// A flow network, for its minimum cut.
class Network {
 public:
  static constexpr int kUnlimited = std::numeric_limits<int>::max() / 2;

  explicit Network(std::size_t vertices) : leaving_(vertices) {}

  void connect(std::size_t from, std::size_t to, int capacity = kUnlimited) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    leaving_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  /// By vertex: whether it is on the source's side of the minimum cut that is nearest to the source.
  std::vector<bool> source_side(std::size_t source, std::size_t sink) {
    for (;;) {
      std::vector<bool> reached(leaving_.size());
      if (!augment(source, sink, reached)) return reached;
    }
  }

 private:
  /// Each is beside its reverse.
  struct Edge {
    std::size_t to;
    int capacity;
  };

  bool augment(std::size_t from, std::size_t sink, std::vector<bool>& reached) {
    if (from == sink) return true;
    reached[from] = true;
    for (const std::size_t k : leaving_[from]) {
      if (edges_[k].capacity == 0 || reached[edges_[k].to] || !augment(edges_[k].to, sink, reached)) continue;
      --edges_[k].capacity;
      ++edges_[k ^ 1].capacity;
      return true;
    }
    return false;
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> leaving_;
};

/// By position: whether the op goes before the cut. An op is two vertices, with its value on the edge between them.
std::vector<bool> ops_before(const std::vector<BodyOp>& body, std::size_t cut, const std::vector<bool>& placed) {
  const std::size_t count = body.size();
  const std::size_t source = 2 * count;
  const std::size_t sink = source + 1;
  Network network(sink + 1);
  for (std::size_t op = 0; op < count; ++op) {
    const auto& [freedom, operands] = body[op];
    network.connect(op, count + op, 1);
    for (const std::size_t operand : operands) {
      network.connect(count + operand, op);
      network.connect(op, operand);
      if (freedom == Freedom::Tied) network.connect(operand, op);
      if (op == cut) network.connect(source, operand);
    }
    const bool is_fixed = freedom >= Freedom::Fixed;
    if (placed[op] || (is_fixed && op < cut)) network.connect(source, op);
    if (is_fixed && op >= cut) network.connect(op, sink);
  }
  return network.source_side(source, sink);
}

}  // namespace

std::vector<std::size_t> order_for_cuts(const std::vector<BodyOp>& body) {
  std::vector<std::size_t> order;
  std::vector<bool> placed(body.size());
  std::vector<std::vector<std::size_t>> followers(body.size());
  for (std::size_t op = 0; op < body.size(); ++op) {
    if (body[op].freedom == Freedom::Tied && !body[op].operands.empty())
      followers[body[op].operands.front()].push_back(op);
  }
  const std::function<void(std::size_t)> place = [&](std::size_t op) {
    if (placed[op]) return;
    placed[op] = true;
    order.push_back(op);
    std::ranges::for_each(followers[op], std::cref(place));
  };
  for (std::size_t cut = 0; cut < body.size(); ++cut) {
    if (body[cut].freedom != Freedom::Cut) continue;
    const std::vector<bool> before = ops_before(body, cut, placed);
    for (std::size_t op = 0; op < body.size(); ++op) {
      if (before[op]) place(op);
    }
    place(cut);
  }
  for (std::size_t op = 0; op < body.size(); ++op) place(op);
  return order;
}

}  // namespace vecfuse::jit
