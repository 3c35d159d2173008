// What work-items do together: reductions, scatter-add and scans over many work-groups, within a device's limits.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "tests/opencl-backend/device.hpp"
#include "tests/opencl-backend/shim.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

/// Its vjp has each of these ops' transposes.
Program structures() {
  return parse(R"(
      data m[N, K]
      index g[N] into J
      param x[N], a[J], w[K]
      output all = concat(sum(x), max(x), min(x), scatter_add(x, g), x @ m, cumsum(x), a[g] + m @ w))");
}

/// Small whole numbers, whose sums are exact in any order and either precision.
Vector whole_numbers(Random& random, std::size_t length) {
  Vector values = random.indices(length, 7);
  for (double& entry : values) entry -= 3;
  return values;
}

struct Shape {
  std::size_t rows, groups, columns;
};

void check_structures(const std::vector<Shape>& shapes, bool transposed) {
  const Program program = structures();
  const Compiled compiled(program, on_device());
  for (const auto [rows, groups, columns] : shapes) {
    CAPTURE(rows, groups, columns);
    Random random(rows);
    // One group holds half of the rows, and the last none.
    Vector index = random.indices(rows, groups - 1);
    for (std::size_t row = 0; row < rows; row += 2) index[row] = 1;
    const Data data{{"J", static_cast<double>(groups)},
                    {"g", index},
                    {"m", Array(rows, columns, whole_numbers(random, rows * columns))}};
    Vector x = whole_numbers(random, rows + groups + columns);
    if (rows > 1) std::tie(x[rows / 3], x[rows - 1]) = std::pair(-9, 9);

    Caller device(compiled.bind(data));
    Caller arena = on_arena(program, data);
    const Vector expected = arena.value(x);
    CHECK(discrepancy(device.value(x), expected, 0) == "");
    if (transposed) {
      const Vector cotangent = whole_numbers(random, expected.size());
      CHECK(discrepancy(device.vjp(x, cotangent), arena.vjp(x, cotangent), 0) == "");
    }
    if (rows == 0) continue;
    x[rows / 2] = std::nan("");
    CHECK(discrepancy(device.value(x), arena.value(x), 0) == "");
  }
}

const std::vector<Shape> kSmall{{0, 0, 0}, {0, 3, 2}, {1, 3, 0}, {33, 100, 40}, {1100, 5, 2}};
/// Past one work-group of each kernel, and two rounds of a segmented sum.
const std::vector<Shape> kLarge{{0, 0, 0}, {1, 3, 0}, {33, 700, 300}, {8193, 5, 2}, {70001, 300, 3}};

TEST_CASE("sums, scatters, products and scans are exact", "[parallel]") { check_structures(kLarge, true); }

TEST_CASE("they are exact in the code for a GPU", "[gpu-code]") {
  Shim shim;
  shim.disguise_as_gpu();
  check_structures(kLarge, false);
  const std::size_t limit = choose_device(on_device().device, on_device().precision).max_work_group;
  CHECK(std::ranges::max(shim.work_groups) == std::min<std::size_t>(limit, 256));
}

TEST_CASE("they are exact on few rows, in the code for either kind of device", "[simulator]") {
  check_structures(kSmall, true);
  Shim shim;
  shim.report(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_CPU});
  shim.report(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{3});
  shim.report(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, cl_uint{2});
  check_structures(kSmall, false);
}

TEST_CASE("a work-group respects each limit", "[limits]") {
  Shim shim;
  shim.disguise_as_gpu();
  SECTION("the kernel's") { shim.report(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{12}); }
  SECTION("the first dimension's, where the kernel allows more") {
    shim.report(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{2048});
    shim.report(CL_DEVICE_MAX_WORK_ITEM_SIZES, std::array<std::size_t, 3>{12, 1024, 1024});
  }
  SECTION("local memory, less what the kernel has taken") {
    shim.report(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{100});
    shim.report(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{100 + 12 * sizeof(double) + 7});
  }
  Caller caller(Compiled(parse("param x[N]\noutput f = sum(x)"), on_device()).bind({{"N", 1000.0}}));
  CHECK(caller.value(Vector(1000, 1)) == Vector{1000});
  CHECK(std::ranges::max(shim.work_groups) == 12);
}

TEST_CASE("600 inputs fit in a kernel's arguments", "[inputs]") {
  constexpr std::size_t kRows = 5;
  Builder builder;
  Random random(1);
  Data data;
  const Value x = builder.param("x", kRows);
  Value total = x;
  for (int k = 0; k < 600; ++k) {
    const std::string name = fmt::format("input{}", k);
    const bool is_index = k % 40 == 0;
    data[name] = is_index ? random.indices(kRows, kRows) : whole_numbers(random, kRows);
    total = total + (is_index ? gather(x, builder.index(name, kRows, kRows)) : x * builder.data(name, kRows));
  }
  builder.output("f", sum(total));
  const Vector point = whole_numbers(random, kRows);
  Shim shim;
  Caller device(Compiled(builder.build(), on_device()).bind(data));
  CHECK(device.gradient(point) == on_arena(builder.build(), data).gradient(point));
  CHECK(shim.calls["clCreateBuffer"] < 100);
}

TEST_CASE("rewritten data gives a gradient a third result, which has room", "[inputs]") {
  const Program program =
      parse("data y[N]\nindex g[N] into J\nparam a[J], s\noutput lp = sum(normal_lpdf(y, a[g], exp(s)))");
  Random random(1);
  const Data data{{"y", random.vector(5000, -1, 1)}, {"g", random.indices(5000, 40)}, {"J", 40.0}};
  const Vector x = random.vector(41, -1, 1);
  Options options = on_device();
  options.rewrite_data = true;
  const Vector gradient = Caller(Compiled(program, options).bind(data)).gradient(x);
  CHECK(discrepancy(gradient, on_arena(program, data).gradient(x), tolerance()) == "");
}

TEST_CASE("like scalar work on two matrices keeps them apart", "[inputs]") {
  const Program program = parse("param A[2, 3, 3]\noutput lp = sum(cholesky(A + 5 * eye(3)))");
  const Vector x = Random(1).vector(18, -1, 1);
  const Vector product = Caller(Compiled(program, on_device()).bind({})).hvp(x, x);
  CHECK(discrepancy(product, on_arena(program, {}).hvp(x, x), tolerance()) == "");
}

TEST_CASE("every call gives the same bits, on any thread", "[threads]") {
  constexpr std::size_t kRows = 20'000;
  Random random(1);
  const Model model =
      Compiled(structures(), on_device())
          .bind({{"J", 7.0}, {"g", random.indices(kRows, 7)}, {"m", Array(kRows, 2, random.vector(2 * kRows, -1, 1))}});
  const Vector x = random.vector(model.dimension(), -1, 1);
  std::array<Vector, 3> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Vector& result : results) threads.emplace_back([&] { result = Caller(model).value(x); });
  }
  Caller caller(model);
  for (const Vector& result : results) CHECK(discrepancy(caller.value(x), result, 0) == "");
}

}  // namespace
}  // namespace vecfuse::test
