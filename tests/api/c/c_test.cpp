// The C interface.

#include <cmath>
#include <cstdint>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/sample.hpp"
#include "vecfuse/c_model.hpp"

using namespace vecfuse;
using namespace vecfuse::test;
using namespace vecfuse::test::sample;

namespace {

struct Handles {
  Handles() {
    const std::array<const char*, 5> options{"strategy=loops", "max_vector_bits=128", "rewrite_data=false",
                                             "changing=y, X"};
    const std::array<std::size_t, 2> shape{3, 2};
    const std::array<double, 6> matrix{1, 0, 0, 1, 1, 1};
    REQUIRE(vecfuse_compile(kText, nullptr, options.data(), &compiled, &message) == VECFUSE_OK);
    REQUIRE(vecfuse_data_create(&data, &message) == VECFUSE_OK);
    REQUIRE(vecfuse_data_set(data, "X", 2, shape.data(), matrix.data(), &message) == VECFUSE_OK);
    REQUIRE(vecfuse_data_set(data, "y", 0, nullptr, matrix.data(), &message) == VECFUSE_OK);
    REQUIRE(vecfuse_data_set_json(data, R"({"y": [0.5, 0, 7]})", &message) == VECFUSE_OK);
    REQUIRE(vecfuse_bind(compiled, data, &model, &message) == VECFUSE_OK);
    REQUIRE(vecfuse_workspace_create(model, &workspace, &message) == VECFUSE_OK);
    REQUIRE(message == nullptr);
  }
  ~Handles() {
    vecfuse_compiled_free(compiled);
    vecfuse_data_free(data);
    vecfuse_model_free(model);
    vecfuse_workspace_free(workspace);
  }

  void fails(vecfuse_status status, const char* cause, vecfuse_status expected = VECFUSE_ERROR_USAGE) const {
    INFO(cause);
    CHECK(status == expected);
    REQUIRE(message != nullptr);
    CHECK_THAT(message, ContainsSubstring(cause));
    vecfuse_message_free(message);
  }

  char* message = nullptr;
  vecfuse_compiled* compiled = nullptr;
  vecfuse_data* data = nullptr;
  vecfuse_model* model = nullptr;
  vecfuse_workspace* workspace = nullptr;
  const double* x = kPoint.data();
  Triple out = unwritten<3>();
  double value = kUnwritten;
};

}  // namespace

TEST_CASE_METHOD(Handles, "a C model lists what it has") {
  const char* name = nullptr;
  std::size_t number = 0;
  std::array<std::size_t, 3> place{};
  CHECK(vecfuse_version() == version());
  CHECK(vecfuse_model_strategy(model, &name, nullptr) == VECFUSE_OK);
  CHECK(std::string(name) == "loops");
  CHECK(vecfuse_model_dimension(model, &number, nullptr) == VECFUSE_OK);
  CHECK(number == 3);
  CHECK(vecfuse_model_count(model, VECFUSE_PARAMETERS, &number, nullptr) == VECFUSE_OK);
  CHECK(number == 2);
  CHECK(vecfuse_model_find(model, VECFUSE_OUTPUTS, "r", &number, nullptr) == VECFUSE_OK);
  CHECK(number == 1);
  CHECK(vecfuse_model_describe(model, VECFUSE_PARAMETERS, 1, &name, place.data(), &place[1], &place[2], nullptr) == 0);
  CHECK(std::string(name) == "b");
  CHECK(place == std::array<std::size_t, 3>{1, 1, 2});
  fails(vecfuse_model_find(model, VECFUSE_OUTPUTS, "b", &number, &message), "no output 'b'");
  fails(vecfuse_model_count(model, 3, &number, &message), "no list 3");
  fails(vecfuse_model_describe(model, VECFUSE_OUTPUTS, 2, &name, nullptr, nullptr, nullptr, &message), "no output 2");
}

TEST_CASE_METHOD(Handles, "every C call works, also once the other handles are freed") {
  vecfuse_compiled_free(std::exchange(compiled, nullptr));
  vecfuse_data_free(std::exchange(data, nullptr));
  vecfuse_model_free(std::exchange(model, nullptr));
  const Triple seed{1, 2, 4};
  Triple tangent = unwritten<3>();
  std::array hessian = unwritten<9>();
  CHECK(vecfuse_prepare(workspace, VECFUSE_MODE_VJP, 1, nullptr) == VECFUSE_OK);
  CHECK(vecfuse_gradient(workspace, 3, x, out.data(), &value, nullptr) == VECFUSE_OK);
  CHECK(value == kValue);
  CHECK(out == kGradient);
  CHECK(vecfuse_value(workspace, 1, 3, x, 3, out.data(), nullptr) == VECFUSE_OK);
  CHECK(out == Triple{-1, -3, 3.5});
  out = unwritten<3>();
  CHECK(vecfuse_jvp(workspace, 1, 3, x, seed.data(), 3, out.data(), tangent.data(), nullptr) == VECFUSE_OK);
  CHECK(out == Triple{-1, -3, 3.5});
  CHECK(tangent == Triple{-3, -5, -7});
  CHECK(vecfuse_vjp(workspace, 1, 3, x, 3, seed.data(), out.data(), nullptr) == VECFUSE_OK);
  CHECK(out == Triple{-7, -5, -6});
  CHECK(vecfuse_hvp(workspace, 3, x, seed.data(), out.data(), nullptr) == VECFUSE_OK);
  CHECK(out == Triple{-15, -10, -12});
  CHECK(vecfuse_hessian(workspace, 3, x, hessian.data(), nullptr) == VECFUSE_OK);
  CHECK(hessian == std::array<double, 9>{-3, -2, -2, -2, -2, -1, -2, -1, -2});
}

TEST_CASE("a result that is not finite is a status") {
  const CModel model = to_c(Compiled(parse("param a\noutput lp = sqrt(a)")).bind({}));
  double slope = kUnwritten;
  double value = kUnwritten;
  const auto status = [&](double x) { return vecfuse_log_density(1, &x, &slope, &value, model.get()); };
  for (const double x : {-1.0, 0.0, 4.0}) {
    slope = value = kUnwritten;
    CHECK(vecfuse_log_density_or_minus_inf(1, &x, &slope, &value, model.get()) == VECFUSE_OK);
    CHECK(value == (x > 0 ? 2 : -INFINITY));
    CHECK(slope == (x > 0 ? 0.25 : 0));
  }
  CHECK(vecfuse_log_density_or_minus_inf(1, nullptr, &slope, &value, model.get()) == VECFUSE_ERROR_USAGE);
  CHECK(status(1e300) == VECFUSE_OK);
  CHECK(status(-1) == VECFUSE_NOT_FINITE);
  CHECK(status(INFINITY) == VECFUSE_NOT_FINITE);
  CHECK(status(0) == VECFUSE_NOT_FINITE);
  CHECK(value == 0);
  CHECK(std::isinf(slope));
}

TEST_CASE("the status sees each slope of a long gradient, and not the overflow of their sum") {
  constexpr std::size_t kLength = 69;
  const CModel model = to_c(Compiled(parse("param x[69]\noutput lp = sum(1.5e308 * x + sqrt(x))")).bind({}));
  std::array<double, kLength> slopes{};
  double value = kUnwritten;
  for (std::size_t pole = 0; pole <= kLength; ++pole) {
    std::vector<double> x(kLength + 1, 1e-100);
    x[pole] = 0;
    CHECK(vecfuse_log_density(kLength, x.data(), slopes.data(), &value, model.get()) ==
          (pole < kLength ? VECFUSE_NOT_FINITE : VECFUSE_OK));
  }
}

TEST_CASE_METHOD(Handles, "C calls refuse misuse") {
  fails(vecfuse_gradient(nullptr, 3, x, out.data(), &value, &message), "'workspace' is NULL");
  fails(vecfuse_gradient(workspace, 3, nullptr, out.data(), &value, &message), "'x' is NULL");
  fails(vecfuse_gradient(workspace, 3, x, out.data(), nullptr, &message), "'value' is NULL");
  fails(vecfuse_gradient(workspace, 2, x, out.data(), &value, &message), "has 2 elements, but needs 3");
  fails(vecfuse_gradient(workspace, 3, out.data(), out.data(), &value, &message), "overlaps 'x'");
  fails(vecfuse_gradient(workspace, 3, x, out.data(), &out[2], &message), "'value' overlaps 'gradient'");
  fails(vecfuse_value(workspace, 2, 3, x, 3, out.data(), &message), "no output 2");
  fails(vecfuse_prepare(workspace, 9, 0, &message), "no mode 9");
  CHECK(vecfuse_log_density(3, x, out.data(), &value, nullptr) == VECFUSE_ERROR_USAGE);
  CHECK(vecfuse_log_density(2, x, out.data(), &value, model) == VECFUSE_ERROR_USAGE);
  CHECK(vecfuse_log_density(3, x, out.data(), &value, model) == VECFUSE_OK);
}

TEST_CASE_METHOD(Handles, "a C model takes new data in place") {
  const auto objective = [&] {
    REQUIRE(vecfuse_gradient(workspace, 3, x, out.data(), &value, &message) == VECFUSE_OK);
    return value;
  };
  REQUIRE(objective() == kValue);
  const std::array<double, 6> numbers{1, 1, 1, 0, 0, 0};
  const std::array<double, 6> zeros{};
  const std::array names{"y", "X"};
  const std::array values{numbers.data(), zeros.data()};
  std::array<std::size_t, 2> sizes{3, 5};
  fails(vecfuse_replace_values(model, 2, names.data(), sizes.data(), values.data(), &message), "needs 6",
        VECFUSE_ERROR_DATA);
  fails(vecfuse_replace_values(model, 2, names.data(), nullptr, values.data(), &message), "'sizes' is NULL");
  fails(vecfuse_replace_data(nullptr, data, &message), "'model' is NULL");
  CHECK(objective() == kValue);
  sizes[1] = 6;
  REQUIRE(vecfuse_replace_values(model, 2, names.data(), sizes.data(), values.data(), &message) == VECFUSE_OK);
  CHECK(objective() == 0);
  REQUIRE(vecfuse_replace_data(model, data, &message) == VECFUSE_OK);
  CHECK(objective() == kValue);
}

TEST_CASE_METHOD(Handles, "the C interface takes labels and tells the levels") {
  vecfuse_compiled_free(compiled);
  vecfuse_model_free(model);
  REQUIRE(vecfuse_compile("index g[N] into J\nparam a[J]\noutput f = sum(a[g]) + a[0]", nullptr, nullptr, &compiled,
                          &message) == VECFUSE_OK);
  const std::array<const char*, 3> labels{"low", "high", "low"};
  REQUIRE(vecfuse_data_set_labels(data, "g", 3, labels.data(), &message) == VECFUSE_OK);
  fails(vecfuse_bind(compiled, data, &model, &message), "depends on the order", VECFUSE_ERROR_DATA);
  REQUIRE(vecfuse_data_set_labels(data, "J", 2, labels.data(), &message) == VECFUSE_OK);
  REQUIRE(vecfuse_bind(compiled, data, &model, &message) == VECFUSE_OK);

  std::array<const char*, 2> levels{};
  std::size_t count = 1;
  fails(vecfuse_model_levels(model, "J", &count, levels.data(), &message), "room for 1");
  REQUIRE(count == 2);
  REQUIRE(vecfuse_model_levels(model, "J", &count, levels.data(), &message) == VECFUSE_OK);
  CHECK(std::string(levels[0]) + " " + levels[1] == "low high");

  vecfuse_data_free(data);
  REQUIRE(vecfuse_data_create(&data, &message) == VECFUSE_OK);
  std::array<double, 2> point{20, 10};
  fails(vecfuse_data_set_keys(data, "a", 2, &labels[1], &message), "no array 'a'");
  REQUIRE(vecfuse_data_set(data, "a", 1, &count, point.data(), &message) == VECFUSE_OK);
  fails(vecfuse_data_set_keys(data, "a", 3, labels.data(), &message), "3 labels for 2 entries");
  REQUIRE(vecfuse_data_set_keys(data, "a", 2, &labels[1], &message) == VECFUSE_OK);
  fails(vecfuse_model_flatten(model, data, 1, point.data(), &message), "needs 2");
  REQUIRE(vecfuse_model_flatten(model, data, 2, point.data(), &message) == VECFUSE_OK);
  CHECK(point == std::array<double, 2>{10, 20});
  fails(vecfuse_data_read_decimal(data, "d.csv", ';', &message), "decimal mark");
}

TEST_CASE_METHOD(Handles, "making a C model names what is wrong") {
  vecfuse_compiled* other = compiled;
  fails(vecfuse_compile("output a = b", "m.vf", nullptr, &other, &message), "m.vf:1", VECFUSE_ERROR_PROGRAM);
  CHECK(other == nullptr);
  fails(vecfuse_compile(nullptr, nullptr, nullptr, &other, &message), "'text' is NULL");
  for (const auto& [option, cause] : {std::pair{"jit", "key=value"},
                                      {"speed=9", "unknown option 'speed'"},
                                      {"strategy=x", "unknown strategy"},
                                      {"max_vector_bits=64x", "whole number"},
                                      {"rewrite_data=no", "true or false"},
                                      {"jacobian=0", "true or false"},
                                      {"join=r", "two outputs or more"},
                                      {"join=r,s", "'s', which is no output"},
                                      {"changing=y,z", "'z'"},
                                      {"threads=0", "at least 1"}}) {
    fails(vecfuse_compile(kText, nullptr, std::array<const char*, 2>{option}.data(), &other, &message), cause);
  }
  const std::array<std::size_t, 9> huge{SIZE_MAX / 2 + 1, 2, 1};
  fails(vecfuse_data_set(data, "y", 2, huge.data(), x, &message), "too large");
  fails(vecfuse_data_set(data, "y", 9, huge.data(), x, &message), "rank 9");
  fails(vecfuse_data_set_json(data, "{", &message), "not valid JSON", VECFUSE_ERROR_DATA);
  vecfuse_model* bound = nullptr;
  fails(vecfuse_bind(nullptr, data, &bound, &message), "'compiled' is NULL");
  fails(vecfuse_bind(compiled, nullptr, &bound, &message), "'data' is NULL");
  REQUIRE(vecfuse_data_set(data, "y", 0, nullptr, x, nullptr) == VECFUSE_OK);
  fails(vecfuse_bind(compiled, data, &bound, &message), "'y'", VECFUSE_ERROR_DATA);
}

TEST_CASE("chains share one context from its first use", "[threads]") {
  const Model bound = model();
  const CModel context = to_c(bound);
  int (*const callback)(size_t, const double*, double*, double*, void*) = vecfuse_log_density;
  std::array<int, 6> wrong{};
  std::vector<std::jthread> chains;
  chains.reserve(wrong.size());
  for (std::size_t chain = 0; chain < wrong.size(); ++chain) {
    chains.emplace_back([&, chain] {
      const Triple x{static_cast<double>(chain), 1, 2};
      Triple expected = unwritten<3>();
      const double expected_value = Workspace(model()).gradient(x, expected);
      for (int call = 0; call < 20'000; ++call) {
        Triple gradient = unwritten<3>();
        double value = kUnwritten;
        const int status = callback(3, x.data(), gradient.data(), &value, context.get());
        wrong[chain] += status != 0 || value != expected_value || gradient != expected;
      }
    });
  }
  chains.clear();
  CHECK(wrong == std::array<int, 6>{});
}
