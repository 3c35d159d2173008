// Life in someone else's process, and the examples.

#include <unistd.h>

#include <clocale>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <locale>
#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/sample.hpp"
#include "vecfuse/c_model.hpp"

using namespace vecfuse;
using namespace vecfuse::test;
using namespace vecfuse::test::sample;

namespace {

std::string output_of(const std::string& example) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  std::FILE* pipe = popen(("'" VECFUSE_EXAMPLES "/" + example + "'").c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string text(4096, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), pipe));
  CHECK(pclose(pipe) == 0);
  return text;
}

struct CommaNumbers : std::numpunct<char> {
 protected:
  char do_decimal_point() const override { return ','; }
};

}  // namespace

TEST_CASE("an Error is caught by its type across the shared library") { CHECK_THROWS_AS(parse("output"), Error); }

// Hidden, since it needs the locale that ctest makes for it.
TEST_CASE("a decimal comma changes nothing", "[.][locale]") {
  const std::string printed = parse(kText).to_text();
  setenv("LOCPATH", VECFUSE_LOCALES, 1);
  std::locale::global(std::locale(std::locale::classic(), new CommaNumbers));
  REQUIRE(std::setlocale(LC_ALL, "comma") != nullptr);
  REQUIRE(*std::localeconv()->decimal_point == ',');

  CHECK(parse(kText).to_text() == printed);
  for (const Options& options : cpu_strategies()) CHECK(is_right(model(options)));
  vecfuse_compiled* compiled = nullptr;
  vecfuse_data* data = nullptr;
  vecfuse_model* bound = nullptr;
  vecfuse_compile("data y\nparam a\noutput lp = 1.5 * a * y", nullptr, nullptr, &compiled, nullptr);
  vecfuse_data_create(&data, nullptr);
  vecfuse_data_set_json(data, R"({"y": 2.5})", nullptr);
  vecfuse_bind(compiled, data, &bound, nullptr);
  double slope = kUnwritten;
  double value = kUnwritten;
  CHECK(vecfuse_log_density(1, kPoint.data(), &slope, &value, bound) == VECFUSE_OK);
  CHECK(slope == 3.75);
  vecfuse_model_free(bound);
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
  std::locale::global(std::locale::classic());
}

// Hidden, since it is slow.
TEST_CASE("memory is flat over 2,000 cycles of compile and release", "[.][cycles]") {
  const auto resident_bytes_after = [](int cycles) {
    for (int cycle = 0; cycle < cycles; ++cycle) REQUIRE(is_right(model()));
    long total = 0;
    long resident = 0;
    REQUIRE(std::ifstream("/proc/self/statm") >> total >> resident);
    return resident * sysconf(_SC_PAGESIZE);
  };
  const long warm = resident_bytes_after(200);
  CHECK(resident_bytes_after(2000) - warm < 2000 * 128L);
}

TEST_CASE("the C example prints the normal density and its gradient", "[threads]") {
  // lp = -1.5 log(2 pi) - S / 2, and the slope in log_sigma is S - 3, where S is 41 and then 17.
  CHECK(output_of("two_threads") ==
        "mu 0: lp -23.256816, gradient 9.000000 38.000000\n"
        "mu 2: lp -11.256816, gradient 3.000000 14.000000\n");
}

TEST_CASE("the C engine builds a mixture, and prints its density and parameters") {
  // Both rows lie on one centre and 4 scales from the other, so lp = 2 log((1 + exp(-8)) / (2 sqrt(2 pi))).
  CHECK(output_of("build_graph") ==
        "refused: in 'typo': unknown function 'normal'\n"
        "lp -3.223501\n"
        "weight[0] 0.5\nweight[1] 0.5\nmu[0] -2\nmu[1] 2\nsigma 1\n");
}

TEST_CASE("the C++ example finds the posterior that is known in closed form") {
  const Vector y{28, 8, -3, 7, -1, 1, 18, 12};
  const Vector sigma{15, 10, 16, 11, 9, 11, 10, 18};
  double precision = 0;
  double weighted = 0;
  for (std::size_t j = 0; j < y.size(); ++j) {
    precision += 1 / (sigma[j] * sigma[j] + 25);
    weighted += y[j] / (sigma[j] * sigma[j] + 25);
  }
  const double mu = weighted / precision;

  std::istringstream lines(output_of("fit_schools"));
  const auto expect = [&lines](const std::string& name, double mean, double variance) {
    std::string label;
    double estimate = 0;
    double error = 0;
    char bracket = 0;
    REQUIRE(lines >> label >> estimate >> bracket >> error >> bracket);
    CHECK(label == name);
    CHECK(std::abs(estimate - mean) < 1e-3);
    CHECK(std::abs(error - std::sqrt(variance)) < 1e-3);
  };
  expect("mu", mu, 1 / precision);
  for (std::size_t j = 0; j < y.size(); ++j) {
    const double pooling = sigma[j] * sigma[j] / (sigma[j] * sigma[j] + 25);
    expect("theta", y[j] + pooling * (mu - y[j]), 25 * pooling + pooling * pooling / precision);
  }
}
