// The array graph, and its lowering.

#include "ir/lower/lower.hpp"
#include "ir/lower/program.hpp"
#include "tests/support/catch.hpp"
#include "vecfuse/vecfuse.hpp"

namespace vecfuse::test {
namespace {

using array::Op;

std::vector<array::NodeId> operations(const array::Graph& graph) {
  std::vector<array::NodeId> found;
  for (array::NodeId id = 0; id < graph.node_count(); ++id)
    if (graph[id].is_operation()) found.push_back(id);
  return found;
}

ir::Lowered lower_each(const array::Graph& graph) {
  return ir::lower(graph, {}, [](ir::Graph&, array::NodeId, ir::Value value) { return value; });
}

TEST_CASE("the array graph keeps each operation as it was written, and lowering folds them") {
  const Program program = parse("param x[3]\nunused = exp(x)\noutput f = normal_lpdf(x * 1, 0, 2 + 3)[1]\n");
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  const std::vector<array::NodeId> ids = operations(graph);
  REQUIRE(ids.size() == 5);
  const array::Node& density = graph[ids[3]];
  CHECK(graph[ids[0]].function().name == "exp");
  CHECK(density.function().name == "normal_lpdf");
  CHECK((density.operands[0] == ids[1] && density.operands[2] == ids[2]));
  CHECK((density.position.line == 3 && density.position.column == 12));
  CHECK(graph.sizes[density.size] == Size(3));
  CHECK((graph[ids[4]].op == Op::Subscript && graph[ids[4]].shape.empty()));

  const ir::Lowered lowered = lower_each(graph);
  CHECK(lowered.program[lowered.values[ids[1]]].op == ir::Op::Input);
  CHECK(lowered.program[lowered.values[ids[2]]].constant() == 5);
  CHECK(std::ranges::count(ir::ProgramAccess::body(program).nodes, ir::Op::Exp, &ir::Node::op) == 0);
}

TEST_CASE("every array node is lowered to a value of its own size") {
  const Program program = parse(
      "data m[N, K]\nindex g[N] into J\nparam s, a[J], w[K]\n"
      "output f = concat(s, a[g]^0, scatter_add(s, g), (m @ w) @ m, mean(s), cumsum(s), concat(s)[:1], a[1:], max(a))");
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  const ir::Lowered lowered = lower_each(graph);
  for (array::NodeId id = 0; id < graph.node_count(); ++id)
    CHECK(lowered.program[lowered.values[id]].size == graph[id].size);
  CHECK(graph.sizes[graph[graph.outputs()[0].node].size].to_string() == "2 * J + K + N + 4");
}

TEST_CASE("a builder can go on after it has built, and keeps its values to itself") {
  Builder builder;
  const Value x = builder.param("x");
  builder.output("f", -x);
  const Program first = builder.build();
  builder.output("g", x + 1);
  CHECK(first.to_text() == "param x\nv1 = -x\noutput f = v1\n");
  CHECK(builder.build().to_text() == "param x\nv1 = -x\nv2 = x + 1\noutput f = v1\noutput g = v2\n");

  Builder other;
  CHECK_THROWS_WITH(x * other.param("y"), ContainsSubstring("two different builders"));
  CHECK_THROWS_WITH(other.output("f", x), ContainsSubstring("two different builders"));
}

}  // namespace
}  // namespace vecfuse::test
