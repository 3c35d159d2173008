// The operations of vecfuse/value.hpp that are not elementwise, with the checks that a user's operands need.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "ir/array/transcript.hpp"
#include "ir/vector/fold.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/value.hpp"

namespace vecfuse {
namespace {

using ir::Graph;
using ir::kScalar;
using ir::Op;
using ir::size_of;
using ir::SizeId;
using ir::Transcribed;

[[noreturn]] void fail(const std::string& message) { throw Error(Error::Kind::Program, message); }

Value reduce(Op op, Value v) { return size_of(v) == kScalar ? v : ir::make(*Graph::of({v}), {.op = op}, v); }

/// An op that maps `v` through an index or a matrix, from its extent to its rows or, as a reduction, back.
Value map_through(const char* form, Op op, Value v, Value input) {
  Transcribed call(form, {v, input});
  Graph& graph = *Graph::of({v, input});
  const ir::Input declared = graph.program().input_of(graph.id(input));
  const bool from_rows = ir::category(op) == ir::Category::Reduction;
  const SizeId expected = from_rows ? declared.size : declared.extent;
  if (op == Op::ScatterAdd && size_of(v) == kScalar) v = ir::broadcast(graph, v, expected);
  if (size_of(v) != expected) {
    const std::string size = graph.program().sizes[expected].to_string();
    const std::string has =
        declared.role == ir::Input::Role::Matrix
            ? fmt::format("matrix '{}' has {} {}", declared.name, size, from_rows ? "rows" : "columns")
            : fmt::format("index '{}' {} size {}", declared.name, from_rows ? "has" : "points into vectors of", size);
    fail(fmt::format("the sizes do not match: {}, but {}", has,
                     v.size() ? "the vector has size " + v.size()->to_string() : "it is used with a scalar"));
  }
  return call.gives(ir::make(graph, {.op = op, .size = from_rows ? declared.extent : declared.size}, v, input), op);
}

/// Checks now what is known now, and leaves the rest for bind.
void require_within(Value v, const Size& begin, const Size& end, const std::string& what) {
  if (!v.size()) fail(fmt::format("{} is taken of a scalar", what));
  Graph& graph = *Graph::of({v});
  ir::Program& program = graph.program();
  const std::string failure = fmt::format("{} is out of range for a vector of size {}", what, v.size()->to_string());
  for (const Size& room : {begin, end - begin, *v.size() - end}) {
    if (ir::never_negative(room)) continue;
    if (ir::never_negative(Size(-1) - room)) fail(failure);
    const std::string place =
        graph.line == 0 ? "" : fmt::format("{}:{}:{}: ", program.source, graph.line, graph.column);
    program.requirements.push_back({graph.size_id(room), place + failure});
  }
}

}  // namespace

Value sum(Value v) { return Transcribed("sum({})", {v}).gives(reduce(Op::Sum, v), Op::Sum); }
Value dot(Value a, Value b) { return sum(a * b); }
Value max(Value v) {
  return Transcribed("max({})", {v}, ir::Exactness::Edges).gives(reduce(Op::Maximum, v), Op::Maximum);
}
Value min(Value v) { return -max(-v); }

Value mean(Value v) {
  if (size_of(v) == kScalar) return v;
  return Transcribed("mean({})", {v}).gives(sum(v) / Graph::of({v})->count(size_of(v)), Op::Sum);
}

Value logsumexp(Value v) {
  if (size_of(v) == kScalar) return v;
  Transcribed call("logsumexp({})", {v});
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value top = max(ir::stop_gradient(v));
  const Value shift = select(abs(top) == kInfinity, 0, top);
  // The largest term's 1 is left to log1p, so that terms far below it still count.
  const Value is_top = v == shift;
  const Value rest = sum(exp(v - shift) - is_top) + (sum(is_top) - 1);
  return call.gives(top + log1p(select(top == -kInfinity, 0, rest)), Op::Sum);
}

Value cumsum(Value v) {
  if (size_of(v) == kScalar) return v;
  Transcribed call("cumsum({})", {v});
  return call.gives(ir::make(*Graph::of({v}), {.op = Op::Cumsum, .size = size_of(v)}, v), Op::Cumsum);
}

Value gather(Value v, Index index) { return map_through("{}[{}]", Op::Gather, v, Graph::input_of(index)); }
Value scatter_add(Value v, Index index) {
  return map_through("scatter_add({}, {})", Op::ScatterAdd, v, Graph::input_of(index));
}
Value matmul(Matrix matrix, Value v) { return map_through("{1} @ {0}", Op::MatVec, v, Graph::input_of(matrix)); }
Value matmul(Value v, Matrix matrix) { return map_through("{} @ {}", Op::VecMat, v, Graph::input_of(matrix)); }

Value element(Value v, const Size& position) {
  require_within(v, position, position + 1, fmt::format("element {}", position.to_string()));
  Transcribed call(fmt::format("{{}}[{}]", position.to_string()), {v});
  return call.gives(ir::slice_at(v, position, kScalar), Op::Slice, position);
}

Value slice(Value v, const Size& begin, const Size& end) {
  require_within(v, begin, end, fmt::format("the slice from {} to {}", begin.to_string(), end.to_string()));
  Transcribed call(fmt::format("{{}}[{}:{}]", begin.to_string(), end.to_string()), {v});
  return call.gives(ir::slice_at(v, begin, Graph::of({v})->size_id(end - begin)), Op::Slice, begin);
}

Value concat(const std::vector<Value>& parts) {
  for (const Value part : parts) {
    if (Graph* graph = Graph::of({part})) {
      Transcribed call(fmt::format("concat({})", fmt::join(std::vector<std::string_view>(parts.size(), "{}"), ", ")),
                       parts);
      const Value joined = ir::join(*graph, parts);
      return call.gives(size_of(joined) == kScalar ? ir::broadcast(*graph, joined, graph->size_id(1)) : joined,
                        Op::Concat);
    }
  }
  fail("concat needs a part that comes from a builder; Builder::constant makes one of a number");
}

}  // namespace vecfuse
