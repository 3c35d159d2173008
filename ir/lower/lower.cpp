#include "ir/lower/lower.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <unordered_map>

#include "ir/array/scan_nesting.hpp"
#include "ir/lower/host.hpp"
#include "ir/lower/recurrences.hpp"
#include "ir/vector/exactness.hpp"
#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

KnownSizes known_sizes(const array::Graph& source, const LoweringOptions& options) {
  KnownSizes sizes(options.sizes, options.split);
  if (options.unrolls) sizes.fix_short_axes(source);
  return sizes;
}

/// One pass over the array graph. Scalars and vectors are one value each, and most of their operations are one op.
class Lowerer {
 public:
  /// `is_uniform` is by node: whether it takes `expand_uniformly`.
  Lowerer(const array::Graph& source, const LoweringOptions& options, const std::vector<bool>& is_uniform)
      : source_(source),
        options_(options),
        context_(source, known_sizes(source, options), options.unrolls, options.multiplies_by_kernel,
                 source.node_count()),
        graph_(context_.graph()),
        nesting_(source),
        values_(source.node_count()),
        is_uniform_(is_uniform),
        is_changed_(is_uniform) {
    for (array::NodeId id = 0; id < source.node_count(); ++id)
      has_cumsum_ |= source[id].op == array::Op::Along && source[id].function().expand != nullptr;
  }

  /// False if unrolling makes too much code.
  bool run(const LoweringHook& hook, array::Position& position) {
    constexpr std::size_t kMostUnrolledNodes = 12'000;
    array::SizeLimiter limiter;
    const Program& program = graph_.program();
    std::size_t unrolled_nodes = 0;
    hook_ = hook;
    for (array::NodeId id = 0; id < source_.node_count(); ++id) {
      const array::Node& node = source_[id];
      if (node.body != 0) continue;
      position = node.position;
      graph_.line = static_cast<std::uint32_t>(node.position.line);
      const std::size_t before = program.nodes.size();
      lower_node(id);
      if (arrays_.contains(id) && arrays_.at(id).pieces.size() > 1) unrolled_nodes += program.nodes.size() - before;
      if (hook) apply_hook(id);
      if (unrolled_nodes > kMostUnrolledNodes) return false;
      limiter.check(program.sizes, 0, program.nodes.size(), 0);
    }
    return true;
  }

  /// The vector nodes of an array node.
  std::vector<NodeId> nodes_of(array::NodeId id) {
    std::vector<NodeId> nodes;
    for (const Value piece : tensor(id).pieces) nodes.push_back(graph_.id(piece));
    return nodes;
  }

  Program& with_outputs() {
    if (!graph_.program().outputs.empty()) return graph_.program();
    graph_.line = 0;
    for (std::size_t k = 0; k < source_.outputs().size(); ++k)
      graph_.output(source_.outputs()[k].name, flat(source_.result(k, options_.jacobian)));
    if (!source_.constraints.empty()) add_constraint_outputs();
    return graph_.program();
  }

  const std::vector<Size>& assumptions() { return context_.sizes().assumptions(); }

  Lowered finish(bool keeps_values) {
    Program& program = with_outputs();
    const bool has_routines = !program.routines.empty();
    return {keeps_values ? std::move(program) : graph_.finish(),
            keeps_values ? std::move(values_) : std::vector<NodeId>(), assumptions(), options_.unrolls && has_arrays_,
            has_routines};
  }

 private:
  Size length(SizeId size) { return graph_.program().sizes[context_.lowered(size)]; }
  Shape lengths(const array::Shape& shape) {
    Shape lengths;
    for (const SizeId size : shape) lengths.push_back(length(size));
    return lengths;
  }

  Value flat(array::NodeId id) { return arrays_.contains(id) ? to_flat(arrays_.at(id)) : graph_.value(values_[id]); }

  Tensor tensor(array::NodeId id) {
    Tensor t = arrays_.contains(id) ? arrays_.at(id) : from_flat(context_, flat(id), lengths(source_[id].shape));
    for (Value& piece : source_[id].is_index() ? std::span(t.pieces) : std::span<Value>())
      piece = context_.as_numbers(piece);
    return is_scalars_in_body(id) ? unroll(t) : t;
  }

  bool is_scalars_in_body(array::NodeId id) {
    if (!context_.is_in_body() || !options_.unrolls || source_[id].shape.empty()) return false;
    const Size count = length(source_[id].size);
    return count.is_constant() && count.constant() <= (source_[id].shape.size() == 1 ? kAlwaysShort : kMostScalars);
  }

  void set(array::NodeId id, const Tensor& t) {
    if (t.rank() > 1 || is_scalars_in_body(id)) arrays_.insert_or_assign(id, t);
    if (t.rank() <= 1) values_[id] = graph_.id(to_flat(t));
  }

  void lower_node(array::NodeId id) {
    const array::Node& node = source_[id];
    graph_.exactness = node.has_function() ? node.function().exactness : Exactness::Free;
    if (const std::optional<Value> value = lower_plain(id)) {
      graph_.exactness = Exactness::Free;
      // An expansion may fold to a scalar, or ignore the operand that has the shape.
      values_[id] = graph_.id(broadcast(graph_, *value, context_.lowered(node.size)));
      return;
    }
    // A product of data and a vector is the same whether or not anything may be unrolled.
    has_arrays_ |= node.is_operation() && !is_data_times_vector(source_, node);
    const Tensor result = lower_array(id);
    graph_.exactness = Exactness::Free;
    set(id, reshape(result, lengths(node.shape)));
  }

  void apply_hook(array::NodeId id) {
    const NodeId whole = values_[id] = graph_.id(flat(id));
    const NodeId changed = graph_.id(hook_(graph_, id, graph_.value(whole)));
    if (changed == whole) return;
    is_changed_[id] = true;
    values_[id] = changed;
    if (arrays_.contains(id)) set(id, from_flat(context_, graph_.value(changed), lengths(source_[id].shape)));
  }

  std::span<const Value> plain_operands(const array::Node& node) {
    operands_.clear();
    for (const array::NodeId operand : node.operands) operands_.push_back(graph_.value(values_[operand]));
    return operands_;
  }

  bool is_plain(const array::Node& node) const {
    const auto is_vector = [&](array::NodeId operand) { return source_[operand].shape.size() <= 1; };
    const auto fits = [&](array::NodeId id) { return source_[id].shape.empty() || source_[id].shape == node.shape; };
    return node.shape.size() <= 1 && std::ranges::all_of(node.operands, is_vector) &&
           (node.op != array::Op::Map || std::ranges::all_of(node.operands, fits));
  }

  /// Nothing if it is not one op or expansion on scalars and vectors.
  std::optional<Value> lower_plain(array::NodeId id) {
    const array::Node& node = source_[id];
    if (!is_plain(node) || last_state(node) != nullptr) return std::nullopt;
    const bool has_array_form = !node.has_function() || node.op == array::Op::Map || node.function().lower != nullptr;
    const auto is_scalars = [this](array::NodeId each) { return is_scalars_in_body(each); };
    if (has_array_form && (is_scalars(id) || std::ranges::any_of(node.operands, is_scalars))) return std::nullopt;
    const std::span<const Value> operands = plain_operands(node);
    switch (node.op) {
      case array::Op::Input: return graph_.input(node.input());
      case array::Op::Constant: return graph_.constant(node.constant());
      case array::Op::Let: return operands[0];
      case array::Op::Count: return graph_.count(context_.lowered(node.counted()));
      case array::Op::Map: return expansion(id)(operands);
      case array::Op::Along:
      case array::Op::Reduce:
        if (node.function().expand == nullptr) return std::nullopt;
        return with_quicker_sum(node, node.function().expand(operands));
      case array::Op::Concat: return node.is_index() ? std::nullopt : std::optional(join(graph_, operands));
      case array::Op::Subscript: return lower_plain_subscript(node, operands);
      default: return std::nullopt;
    }
  }

  std::optional<Value> lower_plain_subscript(const array::Node& node, std::span<const Value> operands) {
    if (node.is_index() || node.selections.size() != 1) return std::nullopt;
    const array::Selection& only = node.selections[0];
    const SizeId size = context_.lowered(node.size);
    if (only.kind == Subscript::Kind::Element || (only.kind == Subscript::Kind::Range && only.step == 1))
      return slice_at(operands[0], length(only.begin), size);
    if (only.kind != Subscript::Kind::Index || !source_[node.operands[1]].is_index() || size == kScalar ||
        node.body != 0)
      return std::nullopt;
    return make(graph_, {.op = Op::Gather, .size = size}, operands[0],
                context_.as_index(operands[1], size_of(operands[0])));
  }

  decltype(array::Function::expand) expansion(array::NodeId id) const {
    return is_uniform_[id] ? source_[id].function().expand_uniformly : source_[id].function().expand;
  }

  /// If the terms are a Map that has a form for its sum, and their value is that of `expand`.
  Value with_quicker_sum(const array::Node& reduction, Value total) {
    graph_.exactness = Exactness::Free;
    // A sum must equal the end of a running sum of the same terms.
    if (has_cumsum_ || graph_.node(total).op != Op::Sum) return total;
    array::NodeId id = reduction.operands[0];
    while (!is_changed_[id] && source_[id].op == array::Op::Let) id = source_[id].operands[0];
    const array::Node& terms = source_[id];
    if (is_changed_[id] || terms.op != array::Op::Map || terms.function().expand_sum == nullptr || !is_plain(terms))
      return total;
    return terms.function().expand_sum(plain_operands(terms), total);
  }

  Tensor lower_array(array::NodeId id) {
    const array::Node& node = source_[id];
    std::vector<Tensor> operands;
    operands.reserve(node.operands.size());
    for (const array::NodeId operand : node.operands) operands.push_back(tensor(operand));
    switch (node.op) {
      case array::Op::Input: return lower_input(node);
      case array::Op::Let: return operands[0];
      case array::Op::Iota: return iota(context_, length(node.size));
      case array::Op::Map: return map_all(operands, expansion(id));
      case array::Op::Batch:
        if (source_[node.operands[0]].is_index()) operands[0] = map([](Value at) { return at + 1; }, operands[0]);
        [[fallthrough]];
      case array::Op::Reduce:
      case array::Op::Along: return node.function().lower(operands, node.axes);
      case array::Op::Subscript: return lower_subscript(node, operands);
      case array::Op::ScatterAdd:
        if (operands[0].rank() == 0) operands[0] = broadcast_to(operands[0], operands[1].shape);
        return scatter_add(operands[0], operands[1], length(node.shape[0]));
      case array::Op::Matmul: return matmul(operands[0], operands[1]);
      case array::Op::Scan: return lower_scan(id, operands).histories[node.body_result().result];
      case array::Op::Ode:
        return ode(operands[0], operands[1], operands[2], source_.body(node.body_result().body).options,
                   [&](const Tensors& arguments) { return lower_body(id, arguments); });
      case array::Op::Host: return call_host(node.host_function(), operands, lengths(node.shape));
      case array::Op::Transpose: return transpose(operands[0], node.axes);
      case array::Op::Reshape: return operands[0];
      case array::Op::Broadcast: return broadcast_to(operands[0], lengths(node.shape));
      case array::Op::Concat:
        for (Tensor& part : operands) part = part.rank() == 0 ? insert_axis(part, 0) : part;
        return concat(operands, node.axes[0]);
      default: throw std::logic_error("an array op has no lowering");
    }
  }

  /// Once for all its results.
  const ScannedTensors& lower_scan(array::NodeId id, std::span<const Tensor> operands) {
    const auto [number, result] = source_[id].body_result();
    if (result > 0) return scans_.at(number);
    const array::Body& body = source_.body(number);
    const auto initial = operands.first(body.states);
    const auto sequences = operands.subspan(body.states, body.arguments.size() - body.states);
    if (hook_ && nesting_.has_history(number))
      return scans_[number] = lower_hooked_scan(id, initial, {sequences.begin(), sequences.end()});
    return scans_[number] =
               scan(initial, sequences, [&](const Tensors& arguments) { return lower_body(id, arguments); });
  }

  /// Each node inside is a further result, and what the hook adds to one is a further sequence.
  ScannedTensors lower_hooked_scan(array::NodeId caller, std::span<const Tensor> initial, Tensors sequences) {
    const std::uint32_t number = source_[caller].body_result().body;
    const array::Body& body = source_.body(number);
    const Size steps = length(source_[caller].shape[0]);
    const std::vector<array::NodeId> inside = nesting_.nodes_in(caller);
    std::vector<array::NodeId> changed;
    for (const array::NodeId id : inside) {
      Shape all = shape_in_step(id, caller);
      all.insert(all.begin(), steps);
      if (source_[caller].body == 0) {
        const Value zeros = broadcast(graph_, -0.0, graph_.size_id(array::element_count(all)));
        if (const Value addition = hook_(graph_, id, zeros); !identical(addition, zeros)) additions_[id] = addition;
      }
      if (!additions_.contains(id)) continue;
      changed.push_back(id);
      sequences.push_back(from_flat(context_, additions_.at(id), all));
    }
    ScannedTensors scanned = scan(initial, sequences, [&](const Tensors& arguments) {
      for (std::size_t k = 0; k < changed.size(); ++k)
        additions_[changed[k]] = to_flat(arguments[body.arguments.size() + k]);
      Tensors results = lower_body(caller, arguments);
      for (const array::NodeId id : inside) {
        const Value value = source_[id].body == number ? flat(id) : graph_.value(values_[id]);
        results.push_back(from_flat(context_, value, shape_in_step(id, caller)));
      }
      return results;
    });
    for (std::size_t k = 0; k < inside.size(); ++k)
      values_[inside[k]] = graph_.id(to_flat(scanned.histories[body.results.size() + k]));
    return scanned;
  }

  /// Of all that a node holds in one step of a scan around it, as a scalar or a vector.
  Shape shape_in_step(array::NodeId id, array::NodeId caller) {
    Shape shape = lengths(source_[id].shape);
    for (const array::NodeId inner : nesting_.scans_around(source_[id].body))
      if (inner < caller) shape.push_back(length(source_[inner].shape[0]));
    return shape.empty() ? shape : Shape{array::element_count(shape)};
  }

  void apply_addition(array::NodeId id) {
    if (!additions_.contains(id)) return;
    is_changed_[id] = true;
    set(id, map(std::plus(), tensor(id), from_flat(context_, additions_.at(id), lengths(source_[id].shape))));
  }

  Tensors lower_body(array::NodeId caller, const Tensors& arguments) {
    const std::uint32_t number = source_[caller].body_result().body;
    const array::Body& body = source_.body(number);
    for (std::size_t k = 0; k < body.arguments.size(); ++k) {
      set(body.arguments[k], arguments[k]);
      apply_addition(body.arguments[k]);
    }
    for (array::NodeId id = body.arguments.back() + 1; id < caller; ++id) {
      if (source_[id].body != number) continue;
      graph_.line = static_cast<std::uint32_t>(source_[id].position.line);
      lower_node(id);
      apply_addition(id);
    }
    graph_.line = static_cast<std::uint32_t>(source_[caller].position.line);
    Tensors results;
    for (const array::NodeId result : body.results) results.push_back(tensor(result));
    return results;
  }

  /// If the node is a subscript that starts by taking the last step of a state, which then needs no history.
  const Tensor* last_state(const array::Node& node) const {
    if (node.op != array::Op::Subscript || hook_ || node.selections.empty()) return nullptr;
    const array::Node& history = source_[source_.unnamed(node.operands[0])];
    const array::Selection& first = node.selections[0];
    if (history.op != array::Op::Scan || first.kind != Subscript::Kind::Element ||
        source_.sizes[first.begin] + 1 != source_.sizes[first.length])
      return nullptr;
    const Tensors& lasts = scans_.at(history.body_result().body).lasts;
    return history.body_result().result < lasts.size() ? &lasts[history.body_result().result] : nullptr;
  }

  Tensor lower_input(const array::Node& node) {
    Tensor t = from_flat(context_, graph_.input(node.input()), lengths(node.shape));
    if (source_.inputs[node.input()].by_columns) std::swap(t.layout.flat[t.rank() - 1], t.layout.flat[t.rank() - 2]);
    return t;
  }

  /// `operands` are the array and its indices.
  Tensor lower_subscript(const array::Node& node, std::span<Tensor> operands) {
    const Tensor* last = last_state(node);
    Tensor t = last != nullptr ? *last : operands[0];
    Axes indexed;
    std::size_t axis = 0;
    for (const array::Selection& each : std::span(node.selections).subspan(last != nullptr ? 1 : 0)) {
      if (each.kind == Subscript::Kind::NewAxis) t = insert_axis(t, axis);
      if (each.kind == Subscript::Kind::Range) t = slice(t, axis, length(each.begin), length(each.count), each.step);
      if (each.kind == Subscript::Kind::Index) indexed.push_back(axis);
      if (each.kind == Subscript::Kind::Element) {
        t = drop_axis(slice(t, axis, length(each.begin), 1), axis);
      } else {
        ++axis;
      }
    }
    if (indexed.empty()) return t;

    const std::span<Tensor> indices = operands.subspan(1);
    for (std::size_t k = 0; k < indices.size(); ++k) {
      const array::Node& index = source_[source_.unnamed(node.operands[k + 1])];
      const Size& range = t.shape[indexed[k]];
      if (index.is_index() || (index.op == array::Op::Iota && length(index.size) == range)) continue;
      const std::string place = source_.place(node.position) + "the subscript";
      for (Value& piece : indices[k].pieces) piece = context_.checked(piece, range, place);
    }
    // `t[arange(N), y]` takes one entry of each row, which needs no gather if the rows are short.
    const bool goes_by_rows = t.rank() == 2 && indexed.size() == 2 && indices[0].shape == Shape{t.shape[0]} &&
                              source_[source_.unnamed(node.operands[1])].op == array::Op::Iota;
    return goes_by_rows ? pick(t, indices[1]) : take(t, indexed, indices, node.axes[0]);
  }

  void add_constraint_outputs() {
    std::vector<Value> values;
    std::vector<Value> bounds{broadcast(graph_, 0, graph_.size_id(0))};
    for (array::NodeId id = 0; id < source_.node_count(); ++id) {
      if (source_[id].op != array::Op::Input || !source_[id].varies) continue;
      const auto found = source_.constraints.find(source_[id].input());
      values.push_back(flat(found == source_.constraints.end() ? id : found->second.value));
      if (found == source_.constraints.end()) continue;
      for (const std::optional<array::NodeId>& bound : {found->second.lower, found->second.upper})
        if (bound) bounds.push_back(to_flat(broadcast_to(tensor(*bound), lengths(source_[id].shape))));
    }
    graph_.output("constrained values", join(graph_, values));
    graph_.output("bounds of parameters", join(graph_, bounds));
  }

  const array::Graph& source_;
  const LoweringOptions& options_;
  LoweringContext context_;
  Graph& graph_;
  array::ScanNesting nesting_;
  std::vector<NodeId> values_;
  std::unordered_map<array::NodeId, Tensor> arrays_;  ///< The nodes of two axes or more, and short vectors in bodies.
  std::unordered_map<std::uint32_t, ScannedTensors> scans_;  ///< By body.
  std::vector<Value> operands_;
  const std::vector<bool>& is_uniform_;
  std::vector<bool> is_changed_;
  LoweringHook hook_;
  /// By node in a scan: what the hook adds to it, in all the steps of the scans that are not being lowered yet.
  std::unordered_map<array::NodeId, Value> additions_;
  bool has_cumsum_ = false;
  bool has_arrays_ = false;
};

}  // namespace

bool Lowered::serves(const array::Graph& source, const LoweringOptions& options) const {
  if (is_derived) return true;
  return (options.unrolls || !is_unrolled) && (options.multiplies_by_kernel || !has_routines) &&
         (options.jacobian || source.constraints.empty()) &&
         KnownSizes(options.sizes, options.split).satisfies(assumptions);
}

Lowered lower(const array::Graph& source, const LoweringOptions& options, const LoweringHook& hook,
              array::Position* failed_at) {
  array::Position unused;
  array::Position& position = failed_at != nullptr ? *failed_at : unused;
  LoweringOptions chosen = options;
  std::vector<bool> is_uniform(source.node_count());
  std::optional<Lowerer> lowerer;
  std::vector<Size> too_much_code;  // The sizes for which unrolling was given up.
  const auto run = [&](const LoweringHook& own) {
    while (!lowerer.emplace(source, chosen, is_uniform).run(own, position)) {
      too_much_code = lowerer->assumptions();
      chosen.unrolls = false;
    }
  };

  std::vector<array::NodeId> candidates;
  for (array::NodeId id = 0; id < source.node_count(); ++id) {
    if (source[id].op == array::Op::Map && source[id].function().expand_uniformly != nullptr) candidates.push_back(id);
  }
  if (!candidates.empty()) {
    // What a result decides shows only in the vector program.
    run({});
    const std::vector<Exactness> needs = exactness_needed(lowerer->with_outputs());
    for (const array::NodeId id : candidates)
      is_uniform[id] = source[id].body == 0 && std::ranges::any_of(lowerer->nodes_of(id), [&](NodeId k) {
                         return needs[k] >= Exactness::Rounding;
                       });
  }
  if (candidates.empty() || hook || std::ranges::any_of(is_uniform, std::identity())) run(hook);
  Lowered lowered = lowerer->finish(hook != nullptr);
  lowered.assumptions.insert(lowered.assumptions.end(), too_much_code.begin(), too_much_code.end());
  return lowered;
}

}  // namespace vecfuse::ir
