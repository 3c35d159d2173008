// Tables and JSON as people save them, read and then bound to a program.

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "io/memory.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/files.hpp"

using namespace vecfuse;
using test::Vector;

namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

constexpr const char* kPair = "data x[N], log_y[N]\noutput v = concat(x, log_y)";
constexpr const char* kSingle = "data y[N]\noutput y";
constexpr const char* kGroups = "data y[N]\nindex g[N] into J from 1\noutput totals = scatter_add(y, g)";

Vector result(const std::string& program, const Data& data) {
  return test::Caller(Compiled(parse(program), {Strategy::Arena}).bind(data)).value({});
}

Vector result(const std::string& program, const std::string& file) {
  return result(program, io::parse_data(file, "d"));
}

void check_refused(const std::string& program, const Cases& cases) {
  for (const auto& [file, message] : cases) {
    CAPTURE(file);
    CHECK_THROWS_WITH(result(program, file), ContainsSubstring(message));
  }
}

}  // namespace

TEST_CASE("every way of saving a table gives the same numbers") {
  const std::vector<std::string> files{
      "x,log_y\n1,-2.5\n0,1.125\n",
      "x,log_y\r1,-2.5\r0,1.125",
      "\xEF\xBB\xBFx,log_y\r\n1,-2.5\r\n0,1.125\r\n\r\n",
      as_utf16(u"x\tlog_y\tnote\r\n1\t-2,5\t\U0001F600\r\n0\t1,125\t\r\n"),
      as_utf16(u"x,log_y\n1,-2.5\n0,1.125\n", true),
      "x\tlog_y\n1\t-2.5\n0\t1.125\n",
      "x|log_y\n1|-2.5\n0|1.125\n",
      "x;log_y\n1;-2,5\n0;1,125\n",
      "x;log_y\n1;-2.5\n0;1.125\n",
      "x;log_y;weight, kg\n1,0;-2,5;3\n0,0;1,125;4\n",
      "sep=;\nx;log_y\n1;-2,5\n0;1,125\n",
      "\"x\",\"log_y\"\n\"1\",\"-2,5\"\n\"0\",\"1,125\"\n",
      "\n x , log_y\n+1 ,\t-25e-1\n\n  \n,\n0.0\u00A0, 1.125\n,\n",
      "x,log_y,\n1,-2.5,\n0,1.125,\n",
      "Radon, Minnesota, 2024\nx,log_y\n1,-2.5\n0,1.125\n",
      "Radon, 2024\n\nx,log_y\n1,-2.5\n0,1.125\n",
      "Radon, Minnesota\nx,log_y\n1,-2.5\n0,1.125\n",
      "\"Radon\" survey\nx;log_y\n1;-2,5\n0;1,125\n",
      "Radon, Minnesota, USA\ng,x,log_y\na,1,-2.5\nb,0,1.125\n",
      "Log Y, by, county\ng,x,log_y\na,1,-2.5\nb,0,1.125\n",
      "Study,Radon\nYear,2019\n\nx,log_y\n1,-2.5\n0,1.125\n",
      "Title\n# a\n# b\n# c\n# d\n# e\nx,log_y\n1,-2.5\n0,1.125\n",
      "Title\nx,log_y\n1,-2.5\n0,1.125\n# a\n# b\n# c\n# d\n",
      "Title\nSubtitle\nid,x,log_y\n#1,1,-2.5\n#2,0,1.125\n",
      "id,x,log_y\n\"#1\",1,-2.5\nb,0,1.125\n",
      "[draft]\nx,log_y,note\n1,-2.5,[a]\n0,1.125,[b]\n",
      "x\tlog_y\nMazda\t1\t-2.5\nFiat\t0\t1.125\n",
      "x\tlog_y\tz\n1\t1\t-2.5\t\n2\t0\t1.125\t3\n",
      "\"x\",\"log_y\",\"z\"\n\"7\",1,-2.5,\n\"4\",0,1.125,3\n",
      "x,log_y,\n1,-2.5,check\n0,1.125,5\n",
      "x,log_y,N\n1,-2.5,5\n0,1.125,NA\n",
      "x\tlog_y\tnote\n1\t-2.5\t\"\n\tindented\n\t\"\n0\t1.125\t\"two\nlines\tand\ttabs\"\n",
      R"({"x": [1, 0], "log_y": [-2.5, 1.125], "unused": [1e999, -1.5E+400]})",
      "[Draft] Radon\nx,log_y\n1,-2.5\n0,1.125\n",
      "Radon;;\nRows;2;\n;;\nx;log_y;note\n1;-2,5;a, b\n0;1,125;\n",
      "Title\nname,x,log_y,2020\na,1,-2.5,7\nb,0,1.125,8\n",
      "# made by \"me, today\n#\n# a,b\nx,log_y\n1,-2.5\n# in between\n0,1.125\n",
      "# x,log_y\n1,-2.5\n0,1.125\n",
      "#,name,x,log_y\n1,a,1,-2.5\n2,b,0,1.125\n",
      "\"\",\"x\",\"log.y\"\n\"1\",TRUE,-2.5\n\"2\",FALSE,1.125\n",
      "\"x\"\t\"log_y\"\n\"1\"\t1\t-2.5\n\"2\"\t0\t1.125\n",
      ",x,log_y\n0,True,-2.5\n1,False,1.125\n",
      "X,Log Y\n1,-2.5\n0,1.125\n",
      "x,X,log_y\n1,7,-2.5\n0,7,1.125\n",
      "note,x,log_y\n\"say \"\"hi\"\",\nthen go\",1,-2.5\n5\" nail;a;b,0,1.125\n",
      R"({"x": [true, false], "log_y": [-2.5, 1.125], "N": [2]})",
      as_utf16(u"{\"x\": [1, 0],\r\n\"log_y\": [-2.5, 1.125]}\r\n"),
  };
  for (const std::string& file : files) {
    CAPTURE(file);
    CHECK(result(kPair, file) == Vector{1, 0, -2.5, 1.125});
  }
  for (const std::string file : {"y\n1.5\n2\n\n", "Radon levels\nY\n1.5\n2", "Radon, 2024\n\ny\n1.5\n2", "# y\n1.5\n2",
                                 "sep=;\ny\n1,5\n2", "\"\",\"y\"\n\"a\",1.5\n\n\"b\",2"}) {
    CAPTURE(file);
    CHECK(result(kSingle, file) == Vector{1.5, 2});
  }
  CHECK(result(kSingle, "county,y,\nCass,2,\nAnoka,4,x\nB,3,5\n") == Vector{2, 4, 3});
  CHECK(io::parse_data("weight, kg;height, m\n70,5;1,82\n80,25;1,75\n").at("weight, kg").values == Vector{70.5, 80.25});
  CHECK(result(kPair, "x,log_y\n").empty());
  CHECK(result(kSingle, "y\n-Inf\n") == Vector{-std::numeric_limits<double>::infinity()});
}

TEST_CASE("a cell that is not a number is refused with its place, if its column is used") {
  for (const std::string cell : {"NA", "1 000", "1.2.3", "5%", "0x10", "+-1", "--1", "1e999", "2024-01-02", "#N/A"}) {
    const std::string file = "# A note\nx,y\n1,2\n\n3," + cell + "\n5,\n";
    check_refused(kSingle, {{file, "d: input 'y' has the text \"" + cell + "\" at y[1] (row 5, column 2)"}});
    CHECK(result("data x[N]\noutput x", file) == Vector{1, 3, 5});
  }
  check_refused(kSingle, {{"x,y\n1,\n", "has an empty cell at y[0] (row 2, column 2)"},
                          {"x,y\na,NA\nb,2\n", "has the text \"NA\" at y[0] (row 2, column 2)"},
                          {"y\n1\n\n3\n", "has an empty cell at y[1] (row 3, column 1)"},
                          {"y\n\n3\n", "has an empty cell at y[0] (row 2, column 1)"},
                          {"y\n1\n\"\"\n", "has an empty cell at y[1] (row 3, column 1)"},
                          {"y\noops\n3\n", "has the text \"oops\" at y[0] (row 2, column 1)"},
                          {"x,y\nm,kg\n1,2\n", "has the text \"kg\" at y[0] (row 2, column 2)"},
                          {"x,y\n1,2\n\nx,y\n3,4\n", "has the text \"y\" at y[1] (row 4, column 2)"},
                          {"x,y,\n1,2,\n,,\nx,y,z\n3,4,5\n", "has the text \"y\" at y[1] (row 4, column 2)"},
                          {"x,y\n1,2\n\na,b\n5,6\n\nx,y\n3,4\n", "has the text \"b\" at y[1] (row 4, column 2)"},
                          {"y,y\n1,2\n", "is given twice with different values"}});
  check_refused(kPair, {{"x,Log Y,log.y\n1,2,3\n", R"(could be the column "Log Y" or the column "log.y")"}});
  check_refused("data x[N], X[N]\noutput x", {{"x\n1\n", "input 'X' is missing"}});
  check_refused("data y[N]\noutput y", {{R"({"Y": [1]})", "input 'y' is missing"}});
}

TEST_CASE("a number that could be read two ways is refused") {
  check_refused(kSingle, {{"y\n\"1,234\"\n", "d: input 'y' has \"1,234\" at y[0] (row 2, column 1), which could be"},
                          {"x;y\n1;7\n1;1.234\n", "\"1.234\" at y[1] (row 3, column 2), which could be read two ways"},
                          {"x;y\n1;1,234\n", "write 1234 if its comma parts thousands, or 1,2340 if it is decimal"},
                          {"x;y\n0,5;1.234\n", "two ways"},
                          {"x\ty\n0,5\t1.234\n", "two ways"},
                          {"x\ty\n1.234,5\t20.000\n", "two ways"},
                          {"month;y\n01.2024;1.234\n10.2024;12.500\n", "two ways"},
                          {"part;y\n1.1;1.234\n1.2;987\n1.3;12.500\n", "two ways"},
                          {"visits\ty\n1,2\t1,234\n3\t987\n2,4\t12,500\n", "two ways"},
                          {as_utf16(u"town\ty\r\nA\t1.234\r\nB\t987\r\nC\t12.500\r\n"), "two ways"},
                          {"x\ty\n0.5\t1,234\n", "two ways"},
                          {"x;y\n1;0,5\n1;1.234\n", "1.234 at y[1] (row 3, column 2) with a point, but 0,5 with a"},
                          {"x;y\n1;1.234,5\n", "without thousands separators"},
                          {"x,y\n1,\"1,234,567\"\n", "without thousands separators"}});
  for (const std::string file : {"x,y\n1,1.234\n", "x\ty\n1\t1.234\n", "x;y\n0,5;1,234\n", "x;y\n0.5;1.234\n"})
    CHECK(result(kSingle, file) == Vector{1.234});
  for (const std::string file : {"y\n1.234\n2.500\n3\n", "g\ty\na\t1.234\nb\t2.500\nc\t3\n"})
    CHECK(result(kSingle, file) == Vector{1.234, 2.5, 3});
  for (const std::string file : {"g,y\na,1.234\nb,987\n", "x;y\n0,5;1,234\n1;987\n"})
    CHECK(result(kSingle, file) == Vector{1.234, 987});
}

TEST_CASE("malformed CSV is refused with its line") {
  check_refused(kSingle,
                {{"a,b\n1,2\n3\n", "d:3: not valid CSV: the header has 2 columns, but this row has 1"},
                 {"a;b\n1;2\n3;4;5\n6;7", "d:3: not valid CSV: the header has 2 columns, but this row has 3"},
                 {"y\n1,5\n", "d:2: not valid CSV: the header has 1 column, but this row has 2; if that is a decimal"},
                 {"x,y\n1,2,5\n2,3,5\n", "d:2: not valid CSV: the header has 2 columns, but this row has 3"},
                 {"1,2\n3,4\n", "the first row must be a header"},
                 {"a,b\n\"x\ny\",2\n\"3,4\n", "d:4: not valid CSV: a quote is never closed"},
                 {"a\n\"1\"2\n", "a quoted cell is followed by more"},
                 {"```csv\ny\n1\n```", "d:1: this is a Markdown code fence"},
                 {"# only a note\n", "the file has no header"},
                 {"y" + std::string(500'000, ','), "the limit is 500000 columns"},
                 {"id\ty\n1\t5\t\n2\t6\t\n", "d:2: not valid CSV: the header has 2 columns, but this row has 3"},
                 {"id\ty\na\t5\t1\na\t6\t2\n", "d:2: not valid CSV: the header has 2 columns, but this row has 3"},
                 {"y\tnote\n1\tok\n2\t\"\n3\t\"\n4\tok\n", "d:3: not valid CSV: a lone quote"},
                 {"g,y\r\na,1\r\n\",2\r\nb,3\r\n\",4\r\n", "d:3: not valid CSV: a lone quote"}});
}

TEST_CASE("lines that start with # are all comments or all rows") {
  check_refused(kSingle,
                {{"site,y\nA,1\n# recalibrated in March, 2019\nB,3\n", "(row 3, column 1) could start a comment"},
                 {"id,y\n1,1\n#2,999\n3,3\n", "d:3: the text \"#2\" (row 3, column 1) could start a comment"},
                 {"id,y\n#1,1\n2,2\n", "d:2: the text \"#1\""},
                 {"id,name,y\n#1,a,1\n#2,Smith, J,2\n#3,c,3\n", "d:3: not valid CSV: the header has 3 columns"}});
  CHECK(result(kSingle, "colour,y\n#ff0000,1\n#00ff00,2\n") == Vector{1, 2});
}

TEST_CASE("totals and means at the foot of a table are refused") {
  check_refused(kSingle, {{"who,y\na,1.5\nb,2\nTotal,3.5\n,\n", "d:4: this row holds totals"},
                          {"id,y\n1,1\n2,2\n3,6\nTotal,9\nAverage,3\n", "d:5: this row holds totals"},
                          {"g,y\na,1\na,2\na Total,3\nb,6\nb Total,6\nGrand Total,9\n", "d:7: this row holds totals"},
                          {"id,y\n1,1\n2,2\n3,7\nMean,3.33\n", "d:5: this row holds totals or means"},
                          {"g,y\na,1\nb,2\nc,6\nAll,9\n", "d:5: this row holds totals"}});
  CHECK(result(kSingle, "method,year,y\na,2020,1\nb,2020,2\nmean,2020,4\n") == Vector{1, 2, 4});
  CHECK(result(kSingle, "method,y\na,1\na,3\nmean,5\nmean,2\n") == Vector{1, 3, 5, 2});
  CHECK(result(kSingle, "who,y\na,1\nb,2\nc,3\n") == Vector{1, 2, 3});
  CHECK(result(kSingle, "firm,y\na,1\nb,2\nTotal,4\n") == Vector{1, 2, 4});
}

TEST_CASE("labels are an index, numbered in sorted order") {
  for (const std::string file : {"g,y\nCass,1\n Anoka ,2\n\"Cass\",4\n", "G;y\nCass;1\nAnoka;2\nCass;4\n",
                                 R"({"g": ["Cass", "Anoka", "Cass"], "y": [1, 2, 4], "J": 2})"}) {
    CHECK(result(kGroups, file) == Vector{2, 5});
    CHECK(element_labels(parse(kGroups), io::parse_data(file)).at("totals") ==
          std::vector<std::string>{"Anoka", "Cass"});
  }
  CHECK(result(kGroups, R"({"g": [2.0, 1], "y": [1, 2], "J": 2})") == Vector{2, 1});
  CHECK(result("index g[N] into 2\noutput n = scatter_add(1, g)", "Counties\n\ng\nb\na\nb\n") == Vector{1, 2});
  CHECK(result(kGroups, "Radon, Minnesota\ng,y\nCass,2\nAnoka,4\n") == Vector{4, 2});
  for (const std::string file : {"g,round\nb,final\na,1\nb,2\n", "Title\ng\tnote\nb\tx\na\ty\nb\tz\n"})
    CHECK(result("index g[N] into 2\noutput n = scatter_add(1, g)", file) == Vector{1, 2});
  CHECK(result("index home[N] into J, away[N] into J\noutput n = scatter_add(1, home) - scatter_add(10, away)",
               "home,away\nc,a\nb,c\n") == Vector{-10, 1, -9});

  check_refused(kGroups, {{"g,y\na,1\nNA,2\n", "input 'g' has the text \"NA\" at g[1] (row 3, column 1)"},
                          {"g,y\na,1\n,2\n", "input 'g' has an empty cell at g[1] (row 3, column 1)"},
                          {"g,y\nx1,1\n2,2\n", "but the number 2 in row 3; an index is all numbers or all labels"},
                          {"g,y\n2,1\nx1,2\n", "has the text \"x1\" at g[1] (row 3, column 1)"},
                          {"g,y\nBig Stone,1\nbig  stone.,2\n", "(row 2, column 1) and \"big  stone.\" at g[1] (row 3"},
                          {"g,y\nL\u00E9on,1\nLe\u0301on,2\n", "which differ only in"},
                          {"g,y\nL\xE9on,1\n", "is not UTF-8"},
                          {"g,y,g\na,1,b\n", "is given twice with different values"},
                          {R"({"g": ["a", null], "y": [1, 2]})", "has a null at g[1]"},
                          {R"({"g": ["a", 2], "y": [1, 2]})", "has a number among its labels at g[1]"},
                          {R"({"g": ["a", "b"], "y": [1, 2], "J": 3})", "has 2 different labels, but needs J = 3"}});
  check_refused("data g[N]\noutput g", {{"g,y\na,1\n", "has the text \"a\" at g[0] (row 2, column 1)"}});
  check_refused("index g[N] into 2\noutput n = scatter_add(1, g)", {{"g\n0.0\n2.0\n", "2 at g[1] (row 3, column 1)"}});
}

TEST_CASE("a table of the groups is joined by their labels") {
  const Folder folder;
  const auto rows = folder.file("rows", "g\nCass\nAnoka\n");
  const std::string program = "data u[J]\nindex g[N] into J\noutput v = u[g]";
  for (const std::string table :
       {"u\n10\n20\n", "name,u\nAnoka,10\nCass,20\n", "name,u\nCass,20\nAnoka,10\n", "name,u\nCASS,20\nANOKA,10\n",
        "\"\",\"u\"\n\"Cass\",20\n\"Anoka\",10\n", "\"u\"\n\"Cass\",20\n\"Anoka\",10\n", "g,u\nAnoka,10\nCass,20\n",
        "g,u\nCass,20\nAnoka,10\n", "near,G,u\nAnoka,Cass,20\nCass,Anoka,10\n", "soil,u\nsand,10\nclay,20\n",
        "seat,name,u\nWalker,Cass,20\nAnoka,Anoka,10\n", R"({"name": ["Anoka", "Cass"], "u": [10, 20]})"}) {
    CAPTURE(table);
    const auto groups = folder.file("groups", table);
    CHECK(result(program, read_data({rows, groups})) == Vector{20, 10});
    CHECK(result(program, read_data({groups, rows})) == Vector{20, 10});
  }
  for (const auto& [table, message] :
       Cases{{"name,u\nAitkin,5\nAnoka,10\n", R"(has "Aitkin" in row 2, column 1, but lacks the group "Cass")"},
             {"name,u\nCass,5\nCass,10\n", R"(has "Cass" in row 3, column 1, but lacks the group "Anoka")"},
             {"g,u\na,5\nb,10\n", "input 'u' does not match the groups"},
             {"g,u\nAitkin,5\nAnoka,10\nCass,20\n", "has 2 different labels, but needs J = 3"},
             {"a,b,u\nCass,Anoka,5\nAnoka,Cass,10\n", "could follow the groups in column 1 or in column 2"},
             {R"({"name": ["Cass", "Anoka"], "u": [20, 10]})", "input 'u' is not in the order of the groups"}}) {
    CAPTURE(table);
    CHECK_THROWS_WITH(result(program, read_data({rows, folder.file("groups", table)})), ContainsSubstring(message));
  }
  CHECK(result(program, read_data({folder.file("capital", "G\nb\na\nb\n"), folder.file("key", "g,u\nb,2\na,1\n")})) ==
        Vector{2, 1, 2});
  // In JSON, an index that happens to be as long as the groups is no key.
  CHECK(result(program, R"({"g": ["Cass", "Anoka"], "u": [10, 20]})") == Vector{20, 10});
  CHECK_THROWS_WITH(
      result(program, read_data({rows, folder.file("more", "g\nAnoka\nCass\n"), folder.file("u", "u\n1\n2\n")})),
      ContainsSubstring("given twice"));
}

TEST_CASE("tables of groups may nest, and keep the numbers of their rows") {
  const Folder folder;
  const auto rows = folder.file("rows", "county\nCass\nAnoka\nCass\nDane\n");
  const auto states = folder.file("states", "state,v\nWI,2\nMN,1\n");
  CHECK(result("data v[S]\nindex county[N] into J, state[J] into S\noutput r = v[state][county]",
               read_data({rows, folder.file("counties", "county,state\nDane,WI\nCass,MN\nAnoka,MN\n"), states})) ==
        Vector{1, 1, 1, 2});
  CHECK_THROWS_WITH(result("index county[N] into J, k[J] into 2\noutput n = scatter_add(1, k)",
                           read_data({rows, folder.file("counties", "county,k\nDane,7\nCass,0\nAnoka,1\n")})),
                    ContainsSubstring("7 at k[2] (row 2, column 2)"));
}

TEST_CASE("many labels are numbered in sorted order") {
  constexpr int kCount = 5000;
  std::string file = "g,y\n";
  Vector expected(kCount);
  for (int row = 0; row < 2 * kCount; ++row) {
    const int group = row * 7 % kCount;
    file += "g" + std::to_string(kCount + 5000 + group) + "," + std::to_string(row) + "\n";
    expected[group] += row;
  }
  CHECK(result(kGroups, file) == expected);
}

TEST_CASE("a column does not hide a size of the same name") {
  const Folder folder;
  const auto size = folder.file("size", R"({"N": 3})");
  const auto table = folder.file("table", "y,N\n1,5\n2,6\n");
  CHECK_THROWS_WITH(result(kSingle, read_data({size, table})), ContainsSubstring("size 'N' is given twice"));
  CHECK_THROWS_WITH(result(kSingle, read_data({table, size})), ContainsSubstring("size 'N' is given twice"));
}

TEST_CASE("R's JSON does not tell a scalar from a vector of one") {
  const std::string program = "data s, v[N]\nindex g[N] into J\noutput f = concat(s, v, J)";
  for (const std::string file :
       {R"({"s": [3], "v": [4], "g": ["a"], "J": [1], "s": 3})", R"({"s": 3, "v": 4, "g": "a"})"})
    CHECK(result(program, file) == Vector{3, 4, 1});
  check_refused(program, {{R"({"s": [3, 3], "v": 4, "g": "a"})", "must be a scalar, but is a vector of length 2"}});
  const Model model = Compiled(parse("param a, b[1]\noutput a"), {Strategy::Arena}).bind({});
  CHECK(model.flatten(io::parse_json(R"({"a": [1], "b": 2})")) == Vector{1, 2});
}

TEST_CASE("a vector is checked against the memory when it has to move") {
  struct Huge {
    std::size_t count = std::size_t{1} << 50;
    const double* elements = nullptr;

    const double* data() const { return elements; }
    std::size_t size() const { return count; }
    std::size_t capacity() const { return count + 1; }
  };
  CHECK_NOTHROW(io::require_room(Huge(), 1));
  CHECK_THROWS_WITH(io::require_room(Huge(), 2), ContainsSubstring("out of memory: reading the data needs 8 PiB"));
}

TEST_CASE("the memory that is available is the least of the machine's and of each control group's") {
  const Folder root;
  for (const char* folder : {"proc/self", "sys/fs/cgroup/a/b", "sys/fs/cgroup/memory/c"})
    std::filesystem::create_directories(root.path() / folder);
  root.file("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 500 kB\nSwapFree: 100 kB\n");
  CHECK(io::available_memory(root.path()) == 614'400);

  root.file("proc/self/cgroup", "0::/a/b\n");
  root.file("sys/fs/cgroup/a/b/memory.max", "max\n");
  root.file("sys/fs/cgroup/a/memory.max", "9000\n");
  root.file("sys/fs/cgroup/a/memory.current", "5000\n");
  root.file("sys/fs/cgroup/a/memory.stat", "anon 3800\ninactive_file 1000\nactive_file 200\n");
  CHECK(io::available_memory(root.path()) == 5200);

  root.file("proc/self/cgroup", "4:memory:/c\n0::/\n");
  root.file("sys/fs/cgroup/memory/c/memory.limit_in_bytes", "700\n");
  CHECK(io::available_memory(root.path()) == 700);
}
