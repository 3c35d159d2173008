// Groups by label: their levels, values keyed by them, and tables of them.

#include <string>
#include <vector>

#include "tests/io/bound.hpp"
#include "tests/support/folder.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/files.hpp"

using namespace vecfuse;
using namespace vecfuse::test;

namespace {

using Labels = std::vector<std::string>;

constexpr const char* kTotals = "data y[N]\nindex g[N] into J from 1\noutput totals = scatter_add(y, g)";
constexpr const char* kLookUp = "data u[J]\nindex g[N] into J from 1\noutput v = u[g]";
constexpr const char* kEffects = "index g[N] into J from 1\nparam a[J]\noutput v = a[g]";
constexpr const char* kRows = "g\nCass\nAnoka\n";

Vector at(const std::string& program, Data data, const std::string& point) {
  add_sizes_from_point(parse(program), files({point}), data);
  const Model model = bound(program, data);
  return Caller(model).value(model.flatten(files({point})));
}

}  // namespace

TEST_CASE("labels are an index, and their groups are listed in sorted order") {
  for (const std::string file : {"g,y\nCass,1\n Anoka ,2\n\"Cass\",4\n", "G;y\nCass;1\nAnoka;2\nCass;4\n",
                                 R"({"g": ["Cass", "Anoka", "Cass"], "y": [1, 2, 4], "J": 2})"}) {
    CHECK(result(kTotals, file) == Vector{2, 5});
    CHECK(element_labels(parse(kTotals), files({file})).at("totals") == Labels{"Anoka", "Cass"});
    CHECK(bound(kTotals, files({file})).levels("J") == Labels{"Anoka", "Cass"});
  }
  CHECK(result(kTotals, R"({"g": [2.0, 1], "y": [1, 2], "J": 2})") == Vector{2, 1});
  CHECK(result("index g[N] into 2\noutput n = scatter_add(1, g)", "Counties\n\ng\nb\na\nb\n") == Vector{1, 2});
  CHECK(result(kTotals, "Radon, Minnesota\ng,y\nCass,2\nAnoka,4\n") == Vector{4, 2});
  CHECK(result(kTotals, "g,y\nM\u00F6ller,1\nM\u00E9ller,2\n") == Vector{2, 1});
  CHECK(result(kTotals, "g,y\nL\u00E9on,1\nLe\u0301on,2\n") == Vector{3});
  for (const std::string file : {"g,round\nb,final\na,1\nb,2\n", "Title\ng\tnote\nb\tx\na\ty\nb\tz\n"})
    CHECK(result("index g[N] into 2\noutput n = scatter_add(1, g)", file) == Vector{1, 2});
  CHECK(result("index home[N] into J, away[N] into J\noutput n = scatter_add(1, home) - scatter_add(10, away)",
               "home,away\nc,a\nb,c\n") == Vector{-10, 1, -9});

  check_refused(kTotals,
                {{"g,y\na,1\nNA,2\n", "input 'g' has the text \"NA\" at g[1] (row 3, column 1)"},
                 {"g,y\na,1\n,2\n", "input 'g' has an empty cell at g[1] (row 3, column 1)"},
                 {"g,y\nx1,1\n2,2\n", "but the number 2 in row 3; if both are labels, state the levels"},
                 {"g,y\n2,1\nx1,2\n", "has the text \"x1\" at g[1] (row 3, column 1)"},
                 {"g,y\nBig Stone,1\nbig  stone.,2\n", "(row 2, column 1) and \"big  stone.\" at g[1] (row 3"},
                 {"g,y\n\u0141\u00F3d\u017A,1\n\u0142\u00F3d\u017A,2\n", "which differ only in"},
                 {"g,y\nStra\u00DFe,1\nSTRASSE,2\n", "which differ only in"},
                 {"g,y\nL\xE9on,1\n", "is not UTF-8"},
                 {"g,y,g\na,1,b\n", "is given twice with different values"},
                 {R"({"g": ["a", null], "y": [1, 2]})", "a null at g[1]"},
                 {R"({"g": ["a", 2], "y": [1, 2]})", "a number at g[1]"},
                 {R"({"g": ["a", "b"], "y": [1, 2], "J": 3})", "2 different labels for the size J, but needs 3"}});
  check_refused("data g[N]\noutput g", {{"g,y\na,1\n", "has the text \"a\" at g[0] (row 2, column 1)"}});
  check_refused("index g[N] into 2\noutput n = scatter_add(1, g)", {{"g\n0.0\n2.0\n", "2 at g[1] (row 3, column 1)"}});
}

TEST_CASE("many labels are listed in sorted order") {
  constexpr int kCount = 5000;
  std::string file = "g,y\n";
  Vector expected(kCount);
  for (int row = 0; row < 2 * kCount; ++row) {
    const int group = row * 7 % kCount;
    file += "g" + std::to_string(kCount + 5000 + group) + "," + std::to_string(row) + "\n";
    expected[group] += row;
  }
  CHECK(result(kTotals, file) == expected);
}

TEST_CASE("levels give the groups and their order") {
  for (const auto& [rows, levels] : Cases{{"g,y\nhigh,1\nlow,2\n", R"(["low", "mid", "high"])"},
                                          {"g,y\n3,1\n1,2\n", R"(["low", "mid", "high"])"},
                                          {"g,y\n3+,1\n1,2\n", R"(["1", "2", "3+"])"},
                                          {"g,y\n2,1\n3,2\n", R"(["3", "1", "2"])"},
                                          {"g,y\n2019,1\n2021.0,2\n", "[2021, 2020, 2019]"},
                                          {"g,y\na,1\nNA,2\n", R"(["NA", "A", "a"])"},
                                          {"g,y\nLe\u0301on,1\nb,2\n", "[\"b\", \"c\", \"L\u00E9on\"]"}}) {
    CAPTURE(rows);
    CHECK(result(kTotals, files({rows, R"({"J": )" + levels + "}"})) == Vector{2, 0, 1});
  }
  const Data data{{"g", Array::labels({"b"})}, {"J", Array::labels({"b", "a"})}};
  CHECK(result("data J\nindex g[N] into J\noutput n = J * scatter_add(1, g)", data) == Vector{2, 0});
  CHECK(bound(kEffects, data).levels("J") == Labels{"b", "a"});
  CHECK(bound(kEffects, data).levels("N").empty());
  CHECK(result("index g[N] into 2\noutput n = cumsum(scatter_add(1, g))", R"({"g": ["a"], "2": ["b", "a"]})") ==
        Vector{0, 1});
  check_refused(
      kTotals,
      {{R"({"J": ["low", "mid"]})", R"("high" at g[1] (row 3, column 1), which is not among the levels of J)"},
       {R"({"J": ["low", "High"]})", R"(the levels of J: "low", "High")"},
       {R"({"J": ["low", "high", "low"]})", R"(d: size 'J' has the level "low" twice)"},
       {R"({"J": ["low", "high", null]})", "a null at J[2]"}},
      {"g,y\nlow,1\nhigh,2\n"});
}

TEST_CASE("a program that depends on the order of groups needs their levels") {
  const std::string head = "index g[N] into K\nn = scatter_add(1, g)\n";
  const std::string rows = "g\nnone\nmild\nsevere\nnone\n";
  for (const auto& [body, cause] :
       Cases{{"param s[K - 1]\noutput f = sum(s)", "the size K - 1 in the declaration of 's'"},
             {"output f = n[0]", ":3: taking an element by its position"},
             {"output f = n[-1]", "taking an element"},
             {"output f = sum(n[1:])", "a slice"},
             {"param p[9]\noutput f = dot(p[:K], n)", "a slice"},
             {"output f = cumsum(n)", "cumsum"},
             {"output f = dot(concat(n, 0), concat(0, n))", "lining up"},
             {"output f = exp(concat(0, n))[1]", "taking an element"},
             {"output f = concat(0, n)", "the output 'f'"}}) {
    CAPTURE(body);
    check_refused(head + body, {{rows, cause}, {rows, R"(as in {"K": ["mild", "none", "severe"]})"}});
    CHECK_NOTHROW(bound(head + body, files({rows, R"({"K": ["none", "mild", "severe"]})"})));
  }
  CHECK(result(head + "output f = sum(2 * concat(1, n)) / (K - 1) + max(n) + cumsum(n[g])[1]", rows) == Vector{10});
  CHECK(at("index y[N] into K\nparam step[K - 1]\noutput score = concat(0, cumsum(step))[y]",
           files({"y\nsevere\nnone\nmild\n", R"({"K": ["none", "mild", "moderate", "severe"]})"}),
           R"({"step": [1, 10, 100]})") == Vector{111, 0, 1});

  const Evaluation joined{
      parse(head + "param a\nall = concat(a, n)\noutput f = sum(all)"), files({rows}), {1}, {Strategy::Arena}};
  CHECK(cross_check(joined).agrees);
}

TEST_CASE("values for groups are given by label, or follow stated levels") {
  const std::string levels = R"({"J": ["Cass", "Dodge", "Anoka"]})";
  CHECK(at(kEffects, files({kRows}), R"({"a": {"Cass": 20, "Anoka": 10}})") == Vector{20, 10});
  CHECK(at(kEffects, files({"g\nCass\n"}), R"({"a": {"Anoka": 10, "Cass": 20}})") == Vector{20});
  CHECK(at(kEffects, files({kRows}), "g,a\nCass,20\nAnoka,10\n") == Vector{20, 10});
  CHECK(at(kEffects, files({kRows, levels}), R"({"a": [20, 30, 10]})") == Vector{20, 10});
  CHECK(at(kEffects, files({kRows, levels}), R"({"a": {"Anoka": 10, "Cass": 20, "Dodge": 30}})") == Vector{20, 10});
  CHECK(at(kEffects, files({"g\n2\n1\n"}), R"({"a": {"2": 20, "1": 10}})") == Vector{20, 10});
  CHECK(at(kEffects, files({"g\n2020\n"}), R"({"a": {"2020": 20, "2019": 10}})") == Vector{20});
  for (const auto& [point, message] : Cases{
           {R"({"a": [10, 20]})", R"(give it by label, as in {"a": {"Anoka": ..., "Cass": ...}}, or state the levels)"},
           {R"({"a": {"Cas": 20, "Anoka": 10}})", R"(parameter 'a' has no entry for the group "Cass")"},
           {R"({"a": {"Cass": 20, "Anoka": 10, "Cass": 5}})", R"(a second entry for one group: "Cass")"},
           {R"({"a": {"Cass": 20, "Anoka": null}})", R"(has a null at a["Anoka"])"}})
    CHECK_THROWS_WITH(at(kEffects, files({kRows}), point), ContainsSubstring(message));
  CHECK_THROWS_WITH(at(kEffects, files({"g\nCass\n"}), R"({"a": 10})"), ContainsSubstring("by position"));
  CHECK_THROWS_WITH(at(kEffects, files({"g\n1\n"}), R"({"a": {"Cass": 1}})"),
                    ContainsSubstring("input 'g' has numbers"));
  const Model model = bound(kEffects, files({kRows}));
  CHECK(model.flatten({{"a", Array::by_label({"Cass", "Anoka"}, Vector{20, 10})}}) == Vector{10, 20});
  CHECK_THROWS_WITH(model.flatten({{"a", Array::by_label({"Cass", "Anoka", "Dodge"}, Vector{1, 2, 3})}}),
                    ContainsSubstring(R"("Dodge", which is not among the levels of J)"));
  CHECK_THROWS_WITH(Array::by_label({"a"}, Vector{1, 2}), ContainsSubstring("1 labels for 2 entries"));

  CHECK(result(kLookUp, files({kRows, R"({"u": {"Dodge": 30, "Cass": 20, "Anoka": 10}})"})) == Vector{20, 10});
  CHECK(result("data u[J], w[J]\noutput v = u - w", R"({"u": {"b": 1, "a": 2}, "w": {"a": 10, "b": 20}})") ==
        Vector{-8, -19});
  CHECK(result("data X[J, K], b[K]\nindex g[N] into J\noutput v = (X @ b)[g]",
               files({kRows, R"({"X": {"Cass": [1, 2], "Anoka": [3, 4]}, "b": [10, 1]})"})) == Vector{12, 34});
  check_refused("data X[N, J]\nindex g[N] into J\noutput v = X @ scatter_add(1, g)",
                {{R"({"X": [[1, 2], [3, 4]]})", "input 'X' has its columns by position"}}, {kRows});
  check_refused(kLookUp, {{R"({"u": [10, 20]})", "input 'u' has its entries by position"}}, {kRows});
  check_refused(kLookUp, {{R"({"u": {"Cass": 1, "Anoka": 2}, "u": {"Anoka": 1, "Cass": 2}})", "given twice"}}, {kRows});
}

TEST_CASE("a point settles a size that the data leaves open") {
  CHECK(at(kEffects, files({"g,J\n2,7\n"}), R"({"a": [10, 20, 30]})") == Vector{20});
  CHECK(at("index g[N] into J\nparam s[J - 1]\noutput v = concat(0, s)[g]", files({"g\n2\n"}), R"({"s": [1, 2]})") ==
        Vector{2});
  CHECK_THROWS_WITH(at(kEffects, files({"g\n3\n"}), R"({"a": [1, 2]})"), ContainsSubstring("out of range"));
  CHECK_THROWS_WITH(at(kEffects, files({R"({"g": [1], "J": 1})"}), R"({"a": [1, 2]})"),
                    ContainsSubstring("needs J = 1"));
}

TEST_CASE("a table of groups is matched by its labels") {
  for (const std::string table :
       {"name,u\nAnoka,10\nCass,20\n", "name,u\nCass,20\nAnoka,10\n", "name,u\nCASS,20\nANOKA,10\n",
        "\"\",\"u\"\n\"Cass\",20\n\"Anoka\",10\n", "\"u\"\n\"Cass\",20\n\"Anoka\",10\n", "g,u\nAnoka,10\nCass,20\n",
        "g,u\nCass,20\nAnoka,10\n", "near,G,u\nAnoka,Cass,20\nCass,Anoka,10\n", "g,u\nDodge,5\nCass,20\nAnoka,10\n",
        "seat,name,u\nWalker,Cass,20\nAnoka,Anoka,10\n", "near,name,u\nCass,Dodge,5\nAnoka,Cass,20\nCass,Anoka,10\n"}) {
    CAPTURE(table);
    CHECK(result(kLookUp, files({kRows, table})) == Vector{20, 10});
    CHECK(result(kLookUp, files({table, kRows})) == Vector{20, 10});
    CHECK(result(kLookUp, files({table, R"({"g": ["Cass", "Anoka"]})"})) == Vector{20, 10});
  }
  check_refused(kLookUp,
                {{"u\n10\n20\n", "no column that names the groups of J"},
                 {"name,u\nAnoka County,10\nCass County,20\n", R"(add a column 'g' with the labels "Anoka", "Cass")"},
                 {"name,u\nAitkin,5\nAnoka,10\n", R"(no entry for the group "Cass" in the column "name")"},
                 {"name,u\nCass,5\nCass,10\n", R"(a second entry for one group: "Cass" in row 3, column 1)"},
                 {"g,u\nCass,1\nAnoka,2\nNA,3\n", "names no group"},
                 {"a,b,u\nCass,Anoka,5\nAnoka,Cass,10\n", R"(in the column "a" or in the column "b")"},
                 {R"({"name": ["Anoka", "Cass"], "u": [10, 20]})", "by position"}},
                {kRows});
  CHECK(result(kLookUp, files({"G\nb\na\nb\n", "g,u\nb,2\na,1\n"})) == Vector{2, 1, 2});
  check_refused(kLookUp, {{"g\nAnoka\nCass\n", "given twice"}}, {kRows, "u\n1\n2\n"});

  const std::string levels = R"({"J": ["Cass", "Anoka"]})";
  for (const std::string table : {"u\n20\n10\n", "name,u\nAnoka,10\nCass,20\n", R"({"u": [20, 10]})"})
    CHECK(result(kLookUp, files({kRows, levels, table})) == Vector{20, 10});
  check_refused(kLookUp,
                {{"name,u\nAnoka County,10\nCass County,20\n", R"(the column "name" lacks the group "Cass")"},
                 {"g,u\nAnoka,10\nCass,20\nDodge,5\n", R"("Dodge" in row 4, column 1, which is not among the levels)"},
                 {R"({"name": ["Anoka", "Cass"], "u": [10, 20]})", R"(another order in the list "name")"}},
                {kRows, levels});
}

TEST_CASE("a table of groups is matched by its numbers") {
  for (const std::string table : {"g,u\n3,30\n1,10\n2,20\n", "g,u\n7,70\n3,30\n1,10\n", "u\n10\n20\n30\n",
                                  "id,name,u\n1,c,10\n2,a,20\n3,b,30\n", ",u\n0,10\n1,20\n2,30\n"}) {
    CAPTURE(table);
    CHECK(result(kLookUp, files({"g\n3\n1\n", table})) == Vector{30, 10});
  }
  CHECK(result(kLookUp, files({"g\n27003\n27001\n", "g,u\n27003,30\n27005,50\n27001,10\n"})) == Vector{30, 10});
  CHECK(result(kLookUp, "g,u\n2,20\n1,10\n") == Vector{20, 10});
  CHECK(result(kLookUp, files({"g\n2\n", "g,u\n2,20\n1,10\n", R"({"J": ["b", "a"]})"})) == Vector{20});
  check_refused(kLookUp,
                {{"id,u\n3,30\n1,10\n2,20\n", R"(in the column "id"; if that is the key, name it 'g' like the index)"},
                 {"id,u\n1,10\n3,30\n4,40\n", "if that is the key"},
                 {"g,u\n1,10\n2,20\n4,40\n", R"(no entry for the group "3")"},
                 {"g,u\n1,10\n3,30\n3,40\n", "a second entry"},
                 {"g,u\n1,10\n1,20\n2,40\n", "a different label or whole number in each row"},
                 {"g,u\na,10\nb,20\nc,30\n", "input 'g' has numbers, but the groups of J have labels"}},
                {"g\n3\n1\n"});
}

TEST_CASE("tables of groups may nest, and keep the numbers of their rows") {
  const std::string rows = "county\nCass\nAnoka\nCass\nDane\n";
  const std::string program = "data v[S]\nindex county[N] into J, state[J] into S\noutput r = v[state][county]";
  for (const std::string counties :
       {"county,state\nDane,WI\nCass,MN\nAnoka,MN\n", R"({"state": {"Dane": "WI", "Cass": "MN", "Anoka": "MN"}})"})
    CHECK(result(program, files({rows, counties, "state,v\nWI,2\nMN,1\n"})) == Vector{1, 1, 1, 2});
  CHECK(result("data u[J]\nindex boss[J] into J\noutput v = u[boss]", "name,boss,u\nc,a,3\na,a,1\nb,c,2\n") ==
        Vector{1, 3, 1});
  check_refused("index county[N] into J, k[J] into 2\noutput n = scatter_add(1, k)",
                {{"county,k\nDane,7\nCass,0\nAnoka,1\n", "7 at k[2] (row 2, column 2)"}}, {rows});
}

TEST_CASE("a dump keeps the order of its groups") {
  const std::string program = "data u[J]\nindex g[N] into J\nparam a[J]\noutput v = cumsum(u + a)";
  const Folder folder;
  const Evaluation evaluation{parse(program),
                              files({R"({"J": ["z", "NA", "7"], "g": ["7"], "u": {"7": 3, "z": 1, "NA": 2}})"}),
                              {10, 20, 30},
                              {Strategy::Arena}};
  const Evaluation read = read_dump(write_dump({evaluation}, folder.path())).evaluation;
  CHECK(bound(program, read.data).levels("J") == Labels{"z", "NA", "7"});
  CHECK(Caller(bound(program, read.data)).value(read.x) == Vector{11, 33, 66});
}

TEST_CASE("a dump of the first format has its labels in sorted order") {
  const Evaluation old = read_dump(VECFUSE_DUMPS "/format-1-ordinal").evaluation;
  const Model model = Compiled(old.program, old.options).bind(old.data);
  CHECK(model.levels("K") == Labels{"mild", "moderate", "none", "severe"});
  CHECK(model.levels("2") == Labels{"f", "m"});
  CHECK(Caller(model).value(old.x, 1) == Vector{3011, 1000.5, 4111, 3011.5, 2001});
}
