// The files that the command reads and writes, through io/files.hpp.

#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "io/json/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"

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

TEST_CASE("JSON has arrays of up to eight axes") {
  const Data data = io::parse_json(R"({"a": [[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, "Inf"]]],
                                       "deep": [[[[[[[[1, 2]]]]]]]], "hollow": [[[], [], []], [[], [], []]]})");
  CHECK(data.at("a").shape == std::vector<std::size_t>{2, 3, 2});
  CHECK(data.at("a").values == Numbers{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, kInf});
  CHECK(data.at("deep").shape == std::vector<std::size_t>{1, 1, 1, 1, 1, 1, 1, 2});
  CHECK(data.at("hollow").shape == std::vector<std::size_t>{2, 3, 0});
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
      {R"({"after": [3], "z": {}})", R"(has an object among lists at y["z"])"},
      {"[0, 1, 2, null, null]", "has a null at y[3]"},
      {R"([1, "2"])", R"(has the string "2" at y[1])"},
      {R"([1, {"a": [1]}])", "has an object among its numbers at y[1]"},
      {R"([{"a": 1}, [1]])", "has a list among objects at y[1]"},
      {R"([{"a": 1, "b": 2}, {"b": 1, "a": 2}])",
       R"(has the label "b" in y[1], where y[0] has "a"; give each row the same labels in the same order)"},
      {R"({"u": {"a": 1}, "v": {"a": 1, "b": 2}})", R"(is ragged: row y["v"] has length 2, but y["u"] has length 1)"},
      {"[[[1], [2]], [[3], [4, 5]]]", "is ragged: row y[1, 1] has length 2, but y[0, 0] has length 1"},
      {"[[[1], [2]], [[3]]]", "is ragged: row y[1] has length 1, but y[0] has length 2"},
      {"[[], [[1]]]", "is ragged: row y[1] has length 1, but y[0] has length 0"},
      {"[[[1], [2]], [[3], 4]]", "has a number among its rows at y[1, 1]"},
      {"[[[1], [2]], [[null], [4]]]", "has a null at y[1, 0, 0]"},
      {R"([["a"], ["b", "c"]])", "is ragged: row y[1] has length 2, but y[0] has length 1"},
      {R"([["a"], "b"])", R"(has the string "a" at y[0, 0], and a label among its rows at y[1])"},
      {R"([["a"], [3]])", R"(has the string "a" at y[0, 0], and a number at y[1, 0])"},
      {"[[1, 2], [null, 4]]", "has a null at y[1, 0]"},
      {"[[1, 2], [3, 4], [5]]", "is ragged: row y[2] has length 1, but y[0] has length 2"},
      {"[[], [1]]", "is ragged: row y[1] has length 1, but y[0] has length 0"},
      {"[1e308, 1e-999, -1.5e999]", "has an overflow (-1.5e999) at y[2]"},
      {"[[1], 2]", "has a number among its rows at y[1]"},
      {"[1, [2]]", "has a list among its numbers at y[1]"},
      {"[[[[[[[[[1]]]]]]]]]", "has more than 8 axes"},
      {std::string(9'999, '[') + std::string(9'999, ']'), "has more than 8 axes"},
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
      {R"({"a": [1e999 1]})", "d:1:14: not valid JSON"},
      {R"([{"a": 1}])", "d: expected a JSON object"},
      {"3", "d: expected a JSON object"},
      {std::string("{}\0{", 4), "d: the file is not text"},
      {std::string("\xFF\xFE{\0}", 5), "d: the file starts as UTF-16, but is not that at byte 4"},
      {R"({"a": )" + std::string(10'000, '['), "d: the JSON is nested more than 10000 levels deep"},
  };
  for (const auto& [text, message] : cases) CHECK_THROWS_WITH(io::parse_json(text, "d"), ContainsSubstring(message));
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
