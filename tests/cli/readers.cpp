// The files that the command reads and writes, through io/files.hpp.

#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "tests/cli/folder.hpp"
#include "tests/support/catch.hpp"

using namespace vecfuse;
namespace fs = std::filesystem;

namespace {

using Numbers = std::vector<double>;
using Shape = std::vector<std::size_t>;
using Cases = std::vector<std::pair<std::string, std::string>>;
constexpr double kInf = std::numeric_limits<double>::infinity();

}  // namespace

TEST_CASE("JSON has scalars, vectors and matrices") {
  const Data data = io::parse_json(
      "\xEF\xBB\xBF{\"s\": -2, \"v\": [1, 2.5e0, 18446744073709551616],\r\n"
      R"("m": [[1, 2, 3], [4, 5, 6]], "none": [], "thin": [[], []], "zero": -0})",
      "d.json");
  CHECK(data.at("s").shape.empty());
  CHECK(data.at("s").values == Numbers{-2});
  CHECK(data.at("v").shape == Shape{3});
  CHECK(data.at("v").values == Numbers{1, 2.5, 0x1p64});
  CHECK(data.at("m").shape == Shape{2, 3});
  CHECK(data.at("m").values == Numbers{1, 2, 3, 4, 5, 6});
  CHECK(data.at("none").shape == Shape{0});
  CHECK(data.at("thin").shape == Shape{2, 0});
  CHECK(std::signbit(data.at("zero").values.at(0)));
  for (const auto& [name, array] : data) {
    CHECK(array.origin == "d.json");
    CHECK(array.defect.empty());
  }
}

TEST_CASE("JSON numbers that are not finite may be bare or quoted") {
  const Data data = io::parse_json(R"({"a \" NaN \\": 1, "Inf": [Infinity,-Infinity, Inf, "+inf", "-Inf", "Infinity"],
                                       "n": [NaN, "NaN", nan, "-nan"]})");
  CHECK(data.contains(R"(a " NaN \)"));
  CHECK(data.at("Inf").values == Numbers{kInf, -kInf, kInf, kInf, -kInf, kInf});
  CHECK(data.at("n").values.size() == 4);
  for (const double x : data.at("n").values) CHECK(std::isnan(x));
}

TEST_CASE("an unusable JSON value is a defect of its name alone") {
  const Cases cases{
      {"null", "is a null, not a number"},
      {R"({"after": [3], "z": {}})", "is an object, not a number"},
      {"[0, 1, 2, null, null]", "has a null at y[3]"},
      {R"([1, "2"])", R"(has the string "2" at y[1])"},
      {"[true]", "has the boolean true at y[0]"},
      {R"([{"a": [1]}])", "has an object at y[0]"},
      {"[[1, 2], [null, 4]]", "has a null at y[1, 0]"},
      {"[[1, 2], [3, 4], [5]]", "is ragged: row y[2] has length 1, but y[0] has length 2"},
      {"[[], [1]]", "is ragged: row y[1] has length 1, but y[0] has length 0"},
      {"[[1], 2]", "has a number among its rows at y[1]"},
      {"[1, [2]]", "has a list among its numbers at y[1]"},
      {"[[[1]]]", "has more than two dimensions"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "has more than two dimensions"},
      {R"(1, "y": 2)", "is given twice with different values"},
  };
  for (const auto& [value, defect] : cases) {
    const Data data = io::parse_json(R"({"y": )" + value + R"(, "after": [7]})");
    CHECK(data.size() == 2);
    CHECK(data.at("y").defect == defect);
    CHECK(data.at("after").values == Numbers{7});
  }
}

TEST_CASE("malformed JSON is refused with its place") {
  const Cases cases{
      {"{\"a\": NaN,\n \"\u00E9\": [NaN, NaN x]}", "d:2:17: not valid JSON"},
      {R"({"a": [1, 2,]})", "d:1:13: not valid JSON: unexpected ']'"},
      {R"({"a": 1)", "d:1:8: not valid JSON: unexpected end of input"},
      {R"({"a": "\)", "not valid JSON"},
      {R"({"a": 1} {"a": 2})", "d:1:10: not valid JSON"},
      {R"({"a": 1e999})", "overflow"},
      {R"([{"a": 1}])", "d: expected a JSON object"},
      {"3", "d: expected a JSON object"},
      {std::string("{}\0{", 4), "d: the file is not text"},
      {std::string("\xFF\xFE{\0}\0", 6), "d: the file is UTF-16"},
  };
  for (const auto& [text, message] : cases) CHECK_THROWS_WITH(io::parse_json(text, "d"), ContainsSubstring(message));
}

TEST_CASE("CSV has a vector in each column") {
  const char* text =
      GENERATE("a,b\n1,-2.5\n3,inf\n", "a,b\r1,-2.5\r3,Inf",
               "\xEF\xBB\xBF"
               "a,b\r\n1,-2.5\r\n3,Inf\r\n\r\n",
               "\n a , b\n+1 , -25e-1\n\n3.0, Infinity\n",
               "\"\",\"a\",note,\"b\"\nx,\"1\",\"say \"\"hi\"\",\nthen go\",-2.5\ny,3,5\" nail,\"Inf\"\n");
  const Data data = io::parse_csv(text);
  CHECK(data.at("a").shape == Shape{2});
  CHECK(data.at("a").values == Numbers{1, 3});
  CHECK(data.at("b").values == Numbers{-2.5, kInf});
}

TEST_CASE("a CSV cell that is not a number is a defect of its column") {
  for (const std::string cell : {"NA", "1 000", "1.2.3", "5%", "0x10", "+-1", "1e999", "2024-01-02"}) {
    const Data data = io::parse_csv("x,y\n1,2\n3," + cell + "\n5,\n");
    CHECK(data.at("y").defect == "has the text \"" + cell + "\" at y[1] (row 3, column 2)");
    CHECK(data.at("x").values == Numbers{1, 3, 5});
  }
  CHECK(io::parse_csv("y\n\"1,234\"\n").at("y").defect == "has the text \"1,234\" at y[0] (row 2, column 1)");
  CHECK(io::parse_csv("x,y\n1,\n").at("y").defect == "has an empty cell at y[0] (row 2, column 2)");
  CHECK(io::parse_csv("y\n1\n\n3\n").at("y").defect == "has an empty cell at y[1] (row 3, column 1)");
  CHECK(io::parse_csv("y,y\n1,2\n").at("y").defect == "is given twice with different values");
}

TEST_CASE("malformed CSV is refused with its line") {
  const Cases cases{
      {"a,b\n1,2\n3\n", "d:3: not valid CSV: the header has 2 columns, but this row has 1"},
      {"a\n1,5\n", "d:2: not valid CSV: the header has 1 column, but this row has 2"},
      {"a;b\n1,5;2\n", "d:1: not valid CSV: columns must be separated by commas"},
      {"a\tb\n1\t2\n", "separated by commas"},
      {"1,2\n3,4\n", "the first row must be a header"},
      {"a,b\n\"x\ny\",2\n\"3,4\n", "d:4: not valid CSV: a quote is never closed"},
      {"a\n\"1\"2\n", "a quoted cell is followed by more"},
  };
  for (const auto& [text, message] : cases) CHECK_THROWS_WITH(io::parse_csv(text, "d"), ContainsSubstring(message));
}

TEST_CASE("a row of totals is not taken for data") {
  CHECK_THROWS_WITH(io::parse_csv("who,y\na,1.5\nb,2\nTotal,3.5\n", "d"),
                    ContainsSubstring("d:4: this row holds totals"));
  CHECK(io::parse_csv("who,y\na,1\nb,2\nc,3\n").at("y").values == Numbers{1, 2, 3});
  CHECK(io::parse_csv("firm,y\na,1\nb,2\nTotal,4\n").at("y").values == Numbers{1, 2, 4});
}

TEST_CASE("files are told apart by content, and merged") {
  const Folder folder;
  const fs::path json = folder.file("a.csv", R"( {"n": 2, "same": [1, NaN], "other": [1, 2]})");
  const fs::path csv = folder.file("b.json", "same,other,y\n1,1,5\nNaN,3,6\n");
  const Data data = io::read_data({json, csv});
  CHECK(data.at("n").origin == json);
  CHECK(data.at("y").origin == csv);
  CHECK(data.at("same").defect.empty());
  CHECK(data.at("other").defect == "is given twice with different values, the second time in " + csv.string());

  CHECK_THROWS_WITH(io::read_data({folder.file("c", "// A note\n{}")}), ContainsSubstring("c:1:1: not valid JSON"));
  CHECK_THROWS_WITH(io::read_data({folder.file("blank", " \n")}), ContainsSubstring("blank: the file is empty"));
  CHECK_THROWS_WITH(io::read_data({folder.path() / "absent"}),
                    ContainsSubstring("absent: cannot read the file: No such"));
  CHECK_THROWS_WITH(io::read_data({folder.path()}), ContainsSubstring("directory"));
}

TEST_CASE("writing replaces a file whole, and keeps its links and permissions") {
  const Folder folder;
  const fs::path file = folder.path() / "file";
  const fs::path link = folder.path() / "link";
  io::write_text(file, "the first, longer text");
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink("file", link);
  std::ifstream earlier_reader(file);

  io::write_text(link, "second");
  CHECK(io::read_text(file) == "second");
  CHECK(std::string(std::istreambuf_iterator<char>(earlier_reader), {}) == "the first, longer text");
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(file).permissions() == fs::perms::owner_all);
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
  CHECK_THROWS_WITH(io::write_text(folder.path() / "absent/file", ""), ContainsSubstring("cannot write the file"));
}
