#pragma once

#include <string>
#include <vector>

// Line charts as inline SVG. All strings are plain text, and the page's style sheet gives the colours.
namespace vecfuse::bench::track {

struct Tick {
  double at;
  std::string label;
};

struct Axis {
  double low;
  double high;
  bool logarithmic = false;
  std::vector<Tick> ticks{};
  std::string title{};
};

/// Axes that cover the range, with ticks at round numbers.
Axis linear_axis(double low, double high, const std::string& title);
Axis logarithmic_axis(double low, double high, const std::string& title);

struct Point {
  double x;
  double y;
  double low;  ///< Of the band around the line.
  double high;
  std::string tip;
};

struct Line {
  std::string style;  ///< A class of the style sheet.
  std::vector<Point> points{};
};

/// A labelled upright rule.
struct Mark {
  double x;
  std::string label;
  std::string style;
};

struct Chart {
  std::string description;  ///< For a reader who cannot see it.
  double height;            ///< At a width of 400.
  Axis x{};
  Axis y{};
  std::vector<Line> lines{};
  std::vector<Mark> marks{};
};

std::string to_svg(const Chart& chart);

}  // namespace vecfuse::bench::track
