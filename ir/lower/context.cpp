#include "ir/lower/context.hpp"

#include <algorithm>
#include <cmath>

#include "ir/vector/dependences.hpp"
#include "ir/vector/fold.hpp"
#include "ir/vector/scan.hpp"

namespace vecfuse::ir {
namespace {

using Role = Input::Role;

/// The same positions, with as few axes as can be.
View simplified(const View& view) {
  View simple{view.offset};
  for (const View::Axis& axis : view.axes) {
    if (axis.length == 1) continue;
    if (simple.axes.empty() || simple.axes.back().stride != axis.stride * axis.length) {
      simple.axes.push_back(axis);
    } else {
      simple.axes.back() = {simple.axes.back().length * axis.length, axis.stride};
    }
  }
  return simple;
}

/// A scalar if it has no axes, or stays in one place.
SizeId size_of_view(Graph& graph, const View& view) {
  if (std::ranges::all_of(view.axes, [](const View::Axis& axis) { return axis.stride == 0; })) return kScalar;
  Size count = 1;
  for (const View::Axis& axis : view.axes) count = count * axis.length;
  return graph.size_id(count);
}

/// `inner` has at most one axis.
View composed(const View& inner, View outer) {
  const Size stride = inner.axes.empty() ? 0 : inner.axes[0].stride;
  outer.offset = inner.offset + outer.offset * stride;
  for (View::Axis& axis : outer.axes) axis.stride = axis.stride * stride;
  return simplified(outer);
}

/// With 0 for the parameters that a hook has added to data.
Value without_parameters(Graph& graph, Value value) {
  const NodeId root = graph.id(value);
  const auto varies = [&](const Node& node, std::size_t k) { return graph.program()[node.args[k]].varies; };
  std::map<NodeId, Value> replaced;
  for (const NodeId id : nodes_behind(graph.program(), {&root, 1}, varies)) {
    const Node node = graph.program()[id];
    const auto operand = [&](std::size_t k) {
      return replaced.contains(node.args[k]) ? replaced.at(node.args[k]) : graph.value(node.args[k]);
    };
    replaced[id] =
        node.op == Op::Input ? broadcast(graph, 0, node.size) : make(graph, node, operand(0), operand(1), operand(2));
  }
  return replaced.at(root);
}

}  // namespace

LoweringContext::LoweringContext(const array::Interface& interface, KnownSizes sizes, bool unrolls,
                                 bool multiplies_by_kernel, std::size_t expected_nodes)
    : interface_(interface),
      sizes_(std::move(sizes)),
      unrolls_(unrolls),
      multiplies_by_kernel_(multiplies_by_kernel),
      graph_({interface.source, interface.sizes, interface.size_names}, expected_nodes),
      lowered_(interface.sizes.count(), kScalar) {
  array::SizeLimiter limiter;  // The offset of each parameter may list every size name.
  for (const array::Declaration& declared : interface.inputs) {
    limiter.check(graph_.program().sizes, 0, 0, 0);
    const Size count = sizes_.fixed(array::element_count(interface.lengths(declared.shape)));
    const SizeId size = declared.shape.empty() ? kScalar : graph_.size_id(count);
    const Input input{declared.name, declared.role, size, lowered(declared.into)};
    if (declared.varies()) {
      graph_.program().declare(input);
    } else {
      const std::size_t position = graph_.program().inputs.size();
      declare(input, {Origin::Kind::Declared, position, simplified({0, {{count, 1}}})}, position);
    }
  }
}

std::size_t LoweringContext::depth(Value value) {
  const NodeId id = graph_.id(value);
  for (std::size_t depth = bodies_.size(); depth > 0; --depth) {
    const auto& [scan, arguments] = bodies_[depth - 1];
    if ((scan != nullptr ? scan->region() : Region(graph_, arguments)).contains(id)) return depth;
  }
  return 0;
}

Value LoweringContext::by_steps(Value value, const std::function<Value(Value)>& work) {
  ScanBuilder& scan = *bodies_[depth(value) - 1].scan;
  ScanBuilder stateless = scan;
  stateless.states.clear();
  return scan.row(work(stateless.finish_split({&value, 1}).histories[0]), size_of(value));
}

SizeId LoweringContext::lowered(SizeId size) {
  if (size == kScalar || !sizes_.has_fixed()) return size;
  if (lowered_[size] == kScalar) lowered_[size] = graph_.size_id(sizes_.fixed(interface_.sizes[size]));
  return lowered_[size];
}

Value LoweringContext::declare(Input input, Origin origin, std::size_t source) {
  std::vector<SizeId> formulas;
  if (origin.kind == Origin::Kind::Computed) {
    if (!origin.subscript.empty()) formulas.push_back(graph_.size_id(origin.range));
  } else if (source >= interface_.inputs.size() || !interface_.inputs[source].shape.empty()) {
    formulas.push_back(graph_.size_id(origin.view.offset));
    for (const auto& [length, stride] : origin.view.axes)
      formulas.insert(formulas.end(), {graph_.size_id(length), graph_.size_id(stride)});
  }
  Program& program = graph_.program();
  const auto [known, is_new] =
      inputs_.try_emplace({input.role, input.size, input.extent, origin.kind, source, formulas}, program.inputs.size());
  if (is_new) {
    if (origin.kind == Origin::Kind::Computed) {
      sources_[known->second] = source;
      if (origin.work.empty()) origin.work = extract_nodes(program, static_cast<NodeId>(source));
    }
    input.origin = std::make_shared<const Origin>(std::move(origin));
    program.declare(std::move(input));
  }
  // A declaration's node is made where it stands in the source.
  return is_new && known->second < interface_.inputs.size() ? Value() : graph_.input(known->second);
}

const Origin* LoweringContext::origin_of(Value value) {
  const Node node = graph_.node(value);
  return node.op == Op::Input ? graph_.program().inputs[node.input()].origin.get() : nullptr;
}

bool LoweringContext::is_viewed_at_bind(Value source) {
  const Origin* origin = origin_of(source);
  return origin != nullptr && origin->kind != Origin::Kind::Computed && origin->view.axes.size() <= 1;
}

Value LoweringContext::positions(const View& view) {
  const View simple = simplified(view);
  const SizeId size = size_of_view(graph_, simple);
  if (size == kScalar) return graph_.count(graph_.size_id(simple.offset));
  return declare({"positions", Role::Data, size}, {.kind = Origin::Kind::Positions, .view = simple},
                 interface_.inputs.size());
}

Value LoweringContext::view(Value source, const View& view) {
  if (size_of(source) == kScalar) return source;
  const View simple = simplified(view);
  const SizeId size = size_of_view(graph_, simple);
  const bool is_range = size == kScalar || (simple.axes.size() == 1 && simple.axes[0].stride == 1);
  if (is_range && simple.offset == 0 && size == size_of(source)) return source;
  if (is_viewed_at_bind(source)) {
    const Input input = graph_.program().inputs[graph_.node(source).input()];
    Origin origin = *input.origin;
    origin.view = composed(origin.view, simple);
    if (origin.kind == Origin::Kind::Positions) return positions(origin.view);
    // A slice of a vector needs no copy.
    const array::Declaration& declared = interface_.inputs[origin.declaration];
    if (!is_range || declared.shape.size() > 1 || declared.role == Role::Index) {
      if (size_of_view(graph_, origin.view) == kScalar) origin.view.axes.clear();
      const SizeId viewed = size_of_view(graph_, origin.view);
      return declare({input.name, Role::Data, viewed}, origin, origin.declaration);
    }
  }
  if (is_range) return slice_at(source, simple.offset, size);
  return make(graph_, {.op = Op::Gather, .size = size}, source, as_index(positions(simple), size_of(source)));
}

Value LoweringContext::declare_as(Value numbers, Role role, SizeId size, SizeId extent) {
  const Origin* origin = origin_of(numbers);
  if (origin == nullptr)
    return declare({"computed data", role, size, extent}, {Origin::Kind::Computed}, graph_.id(numbers));
  const std::size_t position = graph_.node(numbers).input();
  std::size_t source = origin->kind == Origin::Kind::Declared ? origin->declaration : interface_.inputs.size();
  if (origin->kind == Origin::Kind::Computed) source = sources_.at(position);
  return declare({graph_.program().inputs[position].name, role, size, extent}, *origin, source);
}

Value LoweringContext::as_numbers(Value value) {
  const bool is_index = origin_of(value) != nullptr && graph_.program().input_of(graph_.id(value)).role == Role::Index;
  return is_index ? declare_as(value, Role::Data, size_of(value), kScalar) : value;
}

Value LoweringContext::checked(Value numbers, const Size& range, const std::string& subscript) {
  if (depth(numbers) > 0) return by_steps(numbers, [&](Value all) { return checked(all, range, subscript); });
  if (graph_.node(numbers).varies) numbers = without_parameters(graph_, numbers);
  const double number = constant_of(numbers).value_or(-1);
  const bool is_whole = number >= 0 && number < static_cast<double>(kLargestSize) && number == std::floor(number);
  if (is_whole && never_negative(range - static_cast<std::int64_t>(number) - 1)) return numbers;
  return declare({"subscript", Role::Data, size_of(numbers)},
                 {.kind = Origin::Kind::Computed, .subscript = subscript, .range = range}, graph_.id(numbers));
}

Value LoweringContext::as_index(Value numbers, SizeId extent) {
  if (depth(numbers) > 0) return by_steps(numbers, [&](Value all) { return as_index(all, extent); });
  return declare_as(numbers, Role::Index, size_of(numbers), extent);
}

Value LoweringContext::as_matrix(Value numbers, const Size& rows, const Size& columns) {
  return declare_as(numbers, Role::Matrix, graph_.size_id(rows), graph_.size_id(columns));
}

}  // namespace vecfuse::ir
