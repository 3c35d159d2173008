// Tables and JSON as people save them, read and then bound to a program.

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "io/json/json.hpp"
#include "os/memory.hpp"
#include "tests/io/bound.hpp"
#include "tests/support/folder.hpp"
#include "vecfuse/files.hpp"

using namespace vecfuse;
using namespace vecfuse::test;

namespace {

constexpr const char* kPair = "data x[N], log_y[N]\noutput v = concat(x, log_y)";
constexpr const char* kSingle = "data y[N]\noutput y";

}  // namespace

TEST_CASE("every way of saving a table gives the same numbers") {
  const std::vector<std::string> forms{
      "x,log_y\n1,-2.5\n0,1.125\n",
      "x,log_y\r1,-2.5\r0,1.125",
      "\xEF\xBB\xBFx,log_y\r\n1,-2.5\r\n0,1.125\r\n\r\n",
      as_utf16(u"x\tlog_y\tnote\r\n1\t-2,5\t\U0001F600\r\n0\t1,125\t\r\n"),
      as_utf16(u"x,log_y\n1,-2.5\n0,1.125\n", true),
      "x\tlog_y\n1\t-2.5\n0\t1.125\n",
      "x log_y\n1 -2.5\n0 1.125\n",
      "  x   log_y\r\n  1  -2.500 \r\n  0   1.125\r\n",
      "# x log_y\n1.000000000000000000e+00 -2.500000000000000000e+00\n0.0e+00 1.125e+00\n",
      "\"g\" \"x\" \"log_y\"\n\"1\" \"de Witt, NY\" 1 -2.5\n\"2\" \"Cass\" 0 1.125\n",
      "g x log_y\n1 a 1 -2.5\n2 b 0 1.125\n",
      "\"x\" \"log_y\"\n\"1\" 1 -2,5\n\"2\" 0 1,125\n",
      "x,log_y\n1,\u22122.5\n0,1.125\n",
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
  for (const std::string& file : forms) {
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
  check_refused(kSingle,
                {{"y\n\"1,234\"\n", "d: input 'y' has \"1,234\" at y[0] (row 2, column 1), which could be"},
                 {"x;y\n1;7\n1;1.234\n", "\"1.234\" at y[1] (row 3, column 2), which could be read two ways"},
                 {"x;y\n1;1,234\n", "as 1234 if its comma parts thousands, or as a decimal; state the decimal"},
                 {"y\n1.234\n987\n12.500\n", "two ways"},
                 {"y\n1.234\n12.500\n", "two ways"},
                 {"g\ty\na\t1.234\n", "two ways"},
                 {"g,y\na,1.234\nb,45\n", "two ways"},
                 {"x,y\n\"0,5\",1.234\n", "two ways"},
                 {"x;y\n0,5;1.234\n", "two ways"},
                 {"y,r\n1.234,NA\n12.500,\"1,5\"\n", "two ways"},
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
  for (const std::string file :
       {"x,y\n1,1.234\n", "# y\n1.234\n", "x y\n1 1.234\n", "x;y\n0,5;1,234\n", "x;y\n0.5;1.234\n"})
    CHECK(result(kSingle, file) == Vector{1.234});
  CHECK(result(kSingle, "y\n1.234\n2.5\n3\n") == Vector{1.234, 2.5, 3});
  for (const std::string file : {"x,y\n0.5,1.234\n1,987\n", ",y\n0,1.234\n1,987\n", "x;y\n0,5;1,234\n1;987\n"})
    CHECK(result(kSingle, file) == Vector{1.234, 987});
}

TEST_CASE("a stated decimal mark settles every number") {
  const auto read = [](const std::string& file, DecimalMark mark) { return result(kSingle, files({file}, mark)); };
  CHECK(read("y\n1.234\n987\n", DecimalMark::Point) == Vector{1.234, 987});
  CHECK(read("y\n1.234\n987\n-1.234.567,5\n1,125\n", DecimalMark::Comma) == Vector{1234, 987, -1234567.5, 1.125});
  CHECK(read("x,y\n1,\"1,234\"\n2,\"12,500.25\"\n", DecimalMark::Point) == Vector{1234, 12500.25});
  CHECK_THROWS_WITH(read("x;y\n1;1.5\n", DecimalMark::Comma), ContainsSubstring("is stated to be a comma"));
  CHECK_THROWS_WITH(read("x;y\n1;0,125\n", DecimalMark::Point), ContainsSubstring("is stated to be a point"));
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

TEST_CASE("summary rows are refused wherever they stand") {
  check_refused(kSingle,
                {{"who,y\na,1.5\nb,2\nTotal,3.5\n,\n", "d:4: this row, labelled \"Total\", looks like a summary"},
                 {"id,y\n1,1\n2,2\n3,6\nTotal,9\nAverage,3\n", "d:5: this row"},
                 {"g,y\na,1\na,2\na Total,3\nb,6\nb Total,6\nGrand Total,9\n", "d:4: this row"},
                 {"g,y\na,1\nb,2\nTotal,3\nc,6\nTotal,6\nTotal,9\n", "d:4: this row"},
                 {"id,y\n1,1\n2,2\n3,7\nMean,3.33\nSD,3.21\n", "d:5: this row"},
                 {"id,y\n1,1\n2,2\n3,7\nSD,3.21\n", "d:5: this row"},
                 {"id,y\n1,1\n2,3\n3,8\nSE,2.08\n", "d:5: this row"},
                 {"id,y\n1,1\n2,3\n3,8\nStd. Dev.,3.6\n", "d:5: this row"},
                 {"id,y\n1,1\n2,3\n3,8\nOverall mean,5\n", "d:5: this row"},
                 {"g,y\nTotal,10\na,1\nb,2\n", "d:2: this row"},
                 {"g,y\na,1\nb,3\nAverage,2\nc,5\n", "d:4: this row"},
                 {"g,y\na,1\nb,2\n,3\n", "d:4: this row, with no label"},
                 {"g,y\na,2\nb,10\nAll,4\n", "d:4: this row"},
                 {"r,g,y\nN,a,12\nN,b,30\nN,Total,43\nS,c,1\nS,Total,1\n", "d:4: this row"},
                 {"r,g,y\nMN,a,2\nMN,b,10\nMN,All,4\n", "d:4: this row"},
                 {"g,y\na,1\nb,3\nNorth mean,2\nc,2\nd,6\ne,5\n", "d:4: this row"},
                 {"g,y\na,1\nb,2\nc,9\nMedian,2\nd,1\ne,3\nf,20\nMedian,3\n", "d:5: this row"},
                 {"g,y\na,1\nb,2\nc,2\nAverage,1.7\nd,1\n", "d:5: this row"},
                 {"g,y\na,12\nb,30\nc,6\nS.D.,10.2\n", "d:5: this row"}});
  for (const std::string label : {"Sub-total", "grand_total", "**Total**", "(all)", "2020 TOTAL", "Combined",
                                  "Gesamtergebnis", "All sites", "Sum of y"})
    check_refused(kSingle, {{"g,y\na,12\nb,30\nc,7\n" + label + ",49\n", "d:5: this row"}});
  for (const std::string file :
       {"name,male,y\nAnna,0,1\nBen,1,5\nMax,1,3\n", "city,x,y\nA,1,1\nB,2,5\nGrand Forks,3,3\n",
        "g,y\nALL,1\nAML,5\nALL,3\n", "g,y\nAverage,1\nGood,5\nPoor,3\n", "g,y\nRice,1\nSoup,5\nDim sum,3\n",
        "g,y,note\na,1,all well\nb,5,\nc,3,\n"}) {
    CAPTURE(file);
    CHECK(result(kSingle, file) == Vector{1, 5, 3});
  }
  CHECK(result(kSingle, "method,y\na,1\na,3\nmean,5\nmean,2\n") == Vector{1, 3, 5, 2});
  CHECK(result(kSingle, "rating,y\nGood,5\nAverage,3\nPoor,0\nBelow average,1\n") == Vector{5, 3, 0, 1});
  CHECK(result(kSingle, "rating,y\nPoor,1\nFair,2\nAverage,3\nGood,4\nTop,5\n") == Vector{1, 2, 3, 4, 5});
  CHECK(result("data u[J]\nindex g[N] into J\noutput v = u[g]",
               files({"g\nGood\nAverage\n", "g,u\nAverage,2\nGood,3\nPoor,1\n"})) == Vector{3, 2});
  CHECK(result(kSingle, "state,y\nND,1\nMN,2\nSD,3\n") == Vector{1, 2, 3});
  CHECK(result("data y[N]\nindex firm[N] into J\noutput t = scatter_add(y, firm)",
               files({"firm,y\nBP,1\nShell,2\nTotal,3\n", R"({"J": ["Total", "BP", "Shell"]})"})) == Vector{3, 1, 2});
}

TEST_CASE("a name with a space in it is not taken for a row name and a value") {
  CHECK_THROWS_AS(result(kSingle, "g y\nNorth Dakota 1\nSouth Dakota 2\n"), Error);
  check_refused(kSingle, {{"g y\nA NA\nB 2\n", "has the text \"NA\""}});
}

TEST_CASE("tables are not lined up by position against a column that says otherwise") {
  const std::string product = "data u[J], w[J]\noutput v = u * w";
  const std::string gather = "data u[J]\nindex g[N] into J from 1\noutput v = u[g]";
  const auto refuses = [](const std::string& program, const std::string& first, const std::string& second,
                          const char* cause) {
    CAPTURE(first, second);
    const std::string count = R"({"J": 3})";
    CHECK_THROWS_WITH(result(program, files({first, second, count})), ContainsSubstring(cause));
  };
  refuses(product, "site,u\nA,1\nB,2\nC,3\n", "site,w\nB,20\nA,10\nC,30\n", "different orders");
  refuses(product, "site,u\n7,1\n5,2\n9,3\n", "site,w\n5,20\n7,10\n9,30\n", "different orders");
  refuses(gather, "g,name\n3,C\n1,A\n", "name,u\nC,30\nA,10\nB,20\n", "different orders");
  refuses(gather, "g\n1\n2\n", "n,u\n0,5\n1,10\n2,20\n", "if that is the key");
  refuses(gather, "g\n3\n1\n2\n", "id,u\n3,30\n1,10\n4,40\n", "if that is the key");
  refuses(gather, "g\n3\n1\n2\n", "id,u\n3,30\n1,10\nNA,40\n", "if that is the key");
  CHECK(result(product, files({"site,u\nB,1\nA,2\n", "site,w\nB,20\nA,10\n"})) == Vector{20, 20});
  CHECK(result(gather, files({"g,name\n2,A\n1,C\n", "id,name,u\n1,C,30\n2,A,10\n"})) == Vector{10, 30});
}

TEST_CASE("groups that are one number are not merged") {
  CHECK_THROWS_WITH(result("index g[N] into J\ndata y[N]\noutput t = scatter_add(y, g)",
                           files({"g,y\n1.10,1\n1.1,2\n", R"({"J": ["1.1", "1.10"]})"})),
                    ContainsSubstring(R"(cannot tell the groups "1.1" and "1.10" apart)"));
}

TEST_CASE("what has no elements may be left out, or be an empty list") {
  const std::string program = "data y[N], X[N, K], z[M]\nindex g[M] into N\nparam b[K], c\noutput v = y + X @ b + c";
  for (const std::string file : {R"({"y": [1, 2], "X": [], "M": 0})", R"({"y": [1, 2], "K": 0, "z": []})",
                                 R"({"y": [1, 2], "X": [[], []], "K": 0, "g": []})"}) {
    CAPTURE(file);
    const Model model = bound(program, files({file}));
    CHECK(Caller(model).value(model.flatten({{"c", 10.0}})) == Vector{11, 12});
  }
  check_refused(program, {{R"({"y": [1, 2], "X": [], "K": 1, "M": 0})", "input 'X' has 0 rows, but needs N = 2"},
                          {R"({"y": [1, 2], "M": 0})", "input 'X' is missing"},
                          {R"({"y": [1, 2], "K": 0, "M": 1, "z": [1]})", "input 'g' is missing"}});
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
  CHECK_NOTHROW(os::require_room(Huge(), 1));
  CHECK_THROWS_WITH(os::require_room(Huge(), 2), ContainsSubstring("out of memory: reading the data needs 8 PiB"));
}

TEST_CASE("the memory that is available is the least of the machine's and of each control group's") {
  const Folder root;
  for (const char* folder : {"proc/self", "sys/fs/cgroup/a/b", "sys/fs/cgroup/memory/c"})
    std::filesystem::create_directories(root.path() / folder);
  root.file("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 500 kB\nSwapFree: 100 kB\n");
  CHECK(os::available_memory(root.path()) == 614'400);

  root.file("proc/self/cgroup", "0::/a/b\n");
  root.file("sys/fs/cgroup/a/b/memory.max", "max\n");
  root.file("sys/fs/cgroup/a/memory.max", "9000\n");
  root.file("sys/fs/cgroup/a/memory.current", "5000\n");
  root.file("sys/fs/cgroup/a/memory.stat", "anon 3800\ninactive_file 1000\nactive_file 200\n");
  CHECK(os::available_memory(root.path()) == 5200);

  root.file("proc/self/cgroup", "4:memory:/c\n0::/\n");
  root.file("sys/fs/cgroup/memory/c/memory.limit_in_bytes", "700\n");
  CHECK(os::available_memory(root.path()) == 700);
}
