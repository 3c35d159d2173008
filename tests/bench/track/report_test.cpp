// The page that `fusebench report` writes.

#include <cmath>

#include "bench/track/page.hpp"
#include "bench/track/text.hpp"
#include "tests/bench/track/tracking.hpp"

using namespace vecfuse::bench::track;
using namespace vecfuse::test;

TEST_CASE("a time that rounds up still has three digits") {
  CHECK(duration(std::nextafter(100e-9, 0)) == "100 ns");
  CHECK(duration(99.94e-9) == "99.9 ns");
  CHECK(duration(9.996e-3) == "10.0 ms");
  CHECK(duration(999.6e-9) == "1.00 µs");
}

TEST_CASE_METHOD(Tracking, "names from users stay text") {
  const std::string name = R"(<img src=x>|`[a](b)`'\n# &)";
  const auto run = [&](double time) {
    return document(row(name, time) + "," + row("chain/" + name + "/" + name + "/n:5/ops:2/" + name, time),
                    fmt::format(R"("commit": "{0}", "cpu": "{0}")", name));
  };
  CHECK(compare(run(1), run(2), "--markdown pr.md") == 1);
  CHECK_THAT(text_of("pr.md"), ContainsSubstring("| <code>&#60;img src=x&#62;&#124;&#96;&#91;a&#93;") &&
                                   !ContainsSubstring("<img") && !ContainsSubstring("\n# "));
  CHECK(status_of("report base.json new.json") == 0);
  CHECK_THAT(text_of("report.html"), ContainsSubstring("&#60;img src=x&#62;|`[a](b)`&#39; # &#38;") &&
                                         !ContainsSubstring("<img") && !ContainsSubstring("`'"));
}

TEST_CASE_METHOD(Tracking, "a report loads nothing, orders runs by date, and marks their steps") {
  CHECK(status_of(fmt::format("report '{}' -o one.html", VECFUSE_SOURCE "/tests/bench/formats/suite-run-1.json")) == 0);
  const std::string page = text_of("one.html");
  CHECK_THAT(page, ContainsSubstring("ns per cell") && ContainsSubstring("<g class='floor'>") &&
                       ContainsSubstring("<td class='bar jit'>"));
  CHECK_THAT(page,
             ContainsSubstring("jit<td>ops fused, compiled to SIMD code") && !ContainsSubstring("hand-cached<td>"));
  for (const char* word : {"http:", "https:", "src=", "<link", "<script", "url(", "@import", "nan"}) {
    CHECK_THAT(page, !ContainsSubstring(word));
  }

  file("a.json", document(row("x", 150), R"("commit": "later", "date": "2026-03-01T10:30:00+00:00")"));
  file("b.json", document(row("x", 100), R"("commit": "earlier", "date": "2026-03-01T12:00:00+02:00")"));
  CHECK(status_of("report a.json b.json") == 0);
  CHECK_THAT(text_of("report.html"), ContainsSubstring("class='mark slower'") && ContainsSubstring("+50.0%"));
  CHECK(status_of("report a.json b.json --keep-order") == 0);
  CHECK_THAT(text_of("report.html"), ContainsSubstring("class='mark faster'") && ContainsSubstring("-33.3%"));
  CHECK(status_of("report a.json b.json --threshold 60") == 0);
  CHECK_THAT(text_of("report.html"), !ContainsSubstring("class='mark"));
}

TEST_CASE_METHOD(Tracking, "a report draws no bar for an unsteady row") {
  const std::string more = GENERATE(R"("samples": [1, 1.1, 3, 9, 12])", R"("samples": [3, 3], "unsteady": true)");
  file("a.json", document(row("x/noisy", 3, more) + "," + row("x/quiet", 1, R"("samples": [1, 1.01])")));
  CHECK(status_of("report a.json") == 0);
  CHECK_THAT(text_of("report.html"), ContainsSubstring("x/noisy<td class='bar hue0'>unsteady<") &&
                                         ContainsSubstring("x/quiet<td class='bar hue0'><div style='width:100.0%'>"));
}

TEST_CASE_METHOD(Tracking, "a report says when its runs are not in order of date") {
  file("a.json", document(row("x", 150), R"("date": "2026-03-01T10:30:00+00:00")"));
  file("b.json", document(row("x", 100), R"("date": "2026/03/01-10:00:00")"));
  file("c.json", document(row("x", 100)));
  CHECK(status_of("report a.json b.json") == 0);
  CHECK(err.empty());
  CHECK_THAT(text_of("report.html"), ContainsSubstring("+50.0%") && !ContainsSubstring("not by date"));
  CHECK(status_of("report a.json b.json c.json") == 0);
  CHECK_THAT(err, ContainsSubstring("not by date: c.json has no date"));
  CHECK_THAT(text_of("report.html"), ContainsSubstring("not by date: c.json has no date"));
}

TEST_CASE_METHOD(Tracking, "a report names the devices of a row's lines") {
  file("a.json", document(row("x", 100, R"("device": "<A>", "precision": "f64")")));
  file("b.json", document(row("x", 300, R"("device": "B", "precision": "f64")")));
  CHECK(status_of("report a.json b.json") == 0);
  CHECK_THAT(text_of("report.html"),
             ContainsSubstring("<span class='hue0'>&#60;A&#62;, f64</span><span class='hue1'>B, f64</span>") &&
                 !ContainsSubstring("class='mark"));
}

TEST_CASE("runs have names that tell them apart") {
  const std::vector<Record> runs{{"h/c0/result.json"},
                                 {"h/c1/result.json"},
                                 {"h/other.json"},
                                 {"h/a.json", {.revision = "v1"}},
                                 {"h/b.json", {.revision = "v1"}},
                                 {"h/c.json", {.revision = "v2"}}};
  CHECK(run_names(runs) ==
        std::vector<std::string>{"c0/result.json", "c1/result.json", "other.json", "v1 · a.json", "v1 · b.json", "v2"});

  const auto [names, ticks] = GENERATE(table<std::vector<std::string>, std::vector<std::string>>({
      {{"2026-03-01.json", "2026-03-02.json"}, {"01", "02"}},
      {{"c0/result.json", "c1/result.json"}, {"c0", "c1"}},
      {{"v1.2", "v1.3"}, {"v1.2", "v1.3"}},
      {{"ab0123456789", "ab9876543210"}, {"ab0123456", "ab9876543"}},
      {{"20260301T100000Z", "20260301T113000Z"}, {"00", "13"}},
      {{"äääääääääää", "ööööööööööö"}, {"äääääääää", "ööööööööö"}},
  }));
  CHECK(tick_names(names) == ticks);
}
