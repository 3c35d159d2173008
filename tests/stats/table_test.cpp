// The table of functions, against the manual and the other tests.

#include <fmt/format.h>

#include <set>

#include "io/files.hpp"
#include "stats/array_functions.hpp"
#include "stats/functions.hpp"
#include "tests/stats/density_table.hpp"
#include "tests/stats/function_table.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/op_cases.hpp"

namespace vecfuse::test {
namespace {

TEST_CASE("the manual lists the functions of the table, with their parameters") {
  std::string page;
  for (const std::string name : {"functions", "densities", "arrays", "algebra"})
    page += io::read_text(VECFUSE_SOURCE "/docs/" + name + ".md");
  for (const array::Function* function : stats::all_functions()) {
    const std::string signature = fmt::format("`{}({})`", function->name, function->parameters);
    CAPTURE(signature);
    CHECK((function->is_operator || page.find(signature) != std::string::npos));
  }
}

TEST_CASE("every function of the table is tested against a reference") {
  std::set<std::string_view> tested{"gamma_p", "gamma_q", "inc_beta"};  // In incomplete_test.cpp
  for (const Function& function : functions()) tested.insert(function.name);
  for (const Density& density : densities()) tested.insert(density.name);
  for (const OpCase& op_case : op_cases()) tested.insert(op_case.name);
  for (const array::Function& function : stats::functions()) {
    CAPTURE(function.name);
    CHECK((function.is_operator || tested.contains(function.name)));
  }
}

TEST_CASE("every function of the table is printed as it is parsed") {
  for (const array::Function& function : stats::functions()) {
    if (function.is_operator || function.expand == nullptr) continue;
    std::string call = fmt::format("{}(x", function.name);
    for (const char letter : function.parameters) call += letter == ',' ? ", x" : "";
    const std::string text = parse(fmt::format("param x[3]\noutput f = {})\n", call)).to_text();
    CAPTURE(call, text);
    CHECK(parse(text).to_text() == text);
    const bool is_alias = call == "min(x";
    CHECK((is_alias || text == fmt::format("param x[3]\nv1 = {})\noutput f = v1\n", call)));
  }
}

}  // namespace
}  // namespace vecfuse::test
