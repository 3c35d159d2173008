#include "bench/track/chart.hpp"

#include <cmath>

#include "bench/track/text.hpp"

namespace vecfuse::bench::track {
namespace {

constexpr double kWidth = 400;
constexpr double kLeft = 46;
constexpr double kRight = kWidth - 14;
constexpr double kTop = 26;
/// More would merge into the line, and make the page of a long history too large to open.
constexpr std::size_t kMostDots = 60;

std::string tick_label(double value) {
  if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return value >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

double fraction(const Axis& axis, double value) {
  if (axis.logarithmic) return std::log(value / axis.low) / std::log(axis.high / axis.low);
  return (value - axis.low) / (axis.high - axis.low);
}

class Canvas {
 public:
  explicit Canvas(const Chart& chart) : chart_(chart), bottom_(chart.height - (chart.x.title.empty() ? 22 : 38)) {}

  std::string axes() const {
    std::string svg = text(2, 12, "start", chart_.y.title);
    for (const Tick& tick : chart_.y.ticks) {
      svg += fmt::format("<path class='grid' d='M{} {:.1f}H{}'/>", kLeft, y(tick.at), kRight);
      svg += text(kLeft - 6, y(tick.at) + 4, "end", tick.label);
    }
    for (const Tick& tick : chart_.x.ticks) {
      svg += fmt::format("<path class='tick' d='M{:.1f} {}v4'/>", x(tick.at), bottom_);
      svg += centred(x(tick.at), bottom_ + 17, tick.label);
    }
    if (!chart_.x.title.empty()) svg += centred((kLeft + kRight) / 2, bottom_ + 34, chart_.x.title);
    return svg;
  }

  std::string line(const Line& line) const {
    std::string path;
    std::string upper;
    std::string lower;
    std::string dots;
    for (const Point& point : line.points) {
      path += fmt::format(" {:.1f},{:.1f}", x(point.x), y(point.y));
      upper += fmt::format(" {:.1f},{:.1f}", x(point.x), y(point.high));
      lower.insert(0, fmt::format(" {:.1f},{:.1f}", x(point.x), y(point.low)));
      if (line.points.size() > kMostDots) continue;
      dots += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5'><title>{}</title></circle>", x(point.x), y(point.y),
                          html(point.tip));
    }
    return fmt::format("<g class='{}'><polygon points='{}{}'/><polyline points='{}'/>{}</g>", line.style, upper, lower,
                       path, dots);
  }

  /// Labels of marks that are close take turns in three heights.
  std::string marks() const {
    std::string svg;
    double last = -kWidth;
    int tier = 0;
    for (const Mark& mark : chart_.marks) {
      tier = std::abs(x(mark.x) - last) < 50 ? (tier + 1) % 3 : 0;
      last = x(mark.x);
      svg += fmt::format("<g class='mark {}'><path d='M{:.1f} {}V{}'/>{}</g>", mark.style, last, kTop - 4, bottom_,
                         centred(last, kTop - 8 + 13 * tier, mark.label));
    }
    return svg;
  }

 private:
  double x(double value) const { return std::lerp(kLeft, kRight, fraction(chart_.x, value)); }
  double y(double value) const { return std::lerp(bottom_, kTop, fraction(chart_.y, value)); }

  static std::string text(double x, double y, const char* anchor, const std::string& words) {
    return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>", x, y, anchor, html(words));
  }

  /// Moved in where it would run over the edge.
  static std::string centred(double x, double y, const std::string& words) {
    const bool overflows = x + 3.8 * static_cast<double>(words.size()) > kWidth;
    return overflows ? text(kWidth - 1, y, "end", words) : text(x, y, "middle", words);
  }

  const Chart& chart_;
  double bottom_;
};

}  // namespace

Axis linear_axis(double low, double high, const std::string& title) {
  const double rough = (high - low) / 4;
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  double step = 10 * decade;
  for (const double multiple : {5, 2, 1}) {
    if (multiple * decade >= rough) step = multiple * decade;
  }
  const double first = std::floor(low / step);
  const double last = std::ceil(high / step);
  Axis axis{.low = first * step, .high = last * step, .title = title};
  for (int tick = 0; tick <= last - first; ++tick) {
    axis.ticks.push_back({(first + tick) * step, tick_label((first + tick) * step)});
  }
  return axis;
}

Axis logarithmic_axis(double low, double high, const std::string& title) {
  Axis axis{.low = low / 1.2, .high = high * 1.2, .logarithmic = true, .title = title};
  const double span = axis.high / axis.low;
  std::vector<double> multiples{1};
  if (span < 300) multiples = {1, 2, 5};
  if (span < 6) multiples = {1, 1.5, 2, 3, 4, 5, 7};
  for (auto power = static_cast<int>(std::floor(std::log10(axis.low))); power <= std::log10(axis.high); ++power) {
    for (const double multiple : multiples) {
      const double value = multiple * std::pow(10, power);
      if (value >= axis.low && value <= axis.high) axis.ticks.push_back({value, tick_label(value)});
    }
  }
  return axis;
}

std::string to_svg(const Chart& chart) {
  const Canvas canvas(chart);
  std::string svg = fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}", kWidth, chart.height,
                                html(chart.description), canvas.axes());
  for (const Line& line : chart.lines) svg += canvas.line(line);
  return svg + canvas.marks() + "</svg>";
}

}  // namespace vecfuse::bench::track
