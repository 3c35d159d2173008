#include "diagnosis/numeric/slope_test.hpp"

#include <array>
#include <limits>
#include <numbers>
#include <optional>
#include <span>

#include "diagnosis/numeric/sensitivity.hpp"

namespace vecfuse::numeric {
namespace {

constexpr std::string_view kNotFinite = "the slope is not finite";
constexpr std::string_view kIsolated = "the objective is not finite on either side";
constexpr std::string_view kUnsettled = "the differences do not settle as the step shrinks";
constexpr std::string_view kHidden = "the objective's rounding hides the slope";

constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();
/// Agreement proves nothing unless an error of this share would have shown.
constexpr double kLeastResolution = 1e-3;
/// As a share of the scale. A longer step could stride over what the slope is about.
constexpr double kLongestStep = 0.1;

struct Difference : SlopeComparison {
  double change = INFINITY;  ///< When the step is halved.

  bool is_settled() const { return change <= allowed; }
  /// Whether shorter steps would not reach the slope either.
  bool refutes(double margin) const { return is_settled() && margin * change <= std::abs(difference - slope); }
};

/// Richardson's, from central differences over a step and over half of it.
double extrapolate(double whole, double half) { return half + (half - whole) / 3; }

/// About ten times a value's typical rounding error, which goes by the terms that cancel in it and not by its size.
/// Over so short a span, fourth differences hold nothing else. They are to one side, since a jump is not rounding.
double measure_noise(const Section& section, double step) {
  std::array<double, 16> values{};
  const double spacing = step / (100 * std::numbers::phi);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = section.value_at(spacing * static_cast<double>(k + 1));
  std::size_t count = values.size();
  for (int order = 0; order < 4; ++order) {
    --count;
    for (std::size_t k = 0; k < count; ++k) values[k] = values[k + 1] - values[k];
  }
  return largest_finite(std::span(values).first(count));
}

class SlopeTest {
 public:
  SlopeTest(const Section& section, double slope)
      : section_(section),
        slope_(slope),
        rounding_(std::min(kRounding * std::max(section.magnitude, 1.0), section.most_rounding)) {}

  SlopeVerdict run() {
    const std::optional<Difference> central = closest_central();
    const bool central_agrees = central && central->severity() <= 1;
    if (central_agrees && is_line()) return tighten(*central);
    if (central_agrees) {
      const SlopeVerdict verdict = sharpen(*central);
      if (std::holds_alternative<SlopeComparison>(verdict)) return verdict;
    } else if (central && jumps()) {
      return is_line() ? SlopeVerdict(kUnsettled) : *central;
    }
    const std::string_view doubt = central_agrees ? kHidden : kUnsettled;
    // One element's kink would leave room for an error in another.
    if (section_.kind == Section::Kind::Group) return doubt;

    const std::optional<Difference> left = settled_one_sided(-1);
    const std::optional<Difference> right = settled_one_sided(1);
    const bool has_kink =
        left && right && std::abs(left->difference - right->difference) > left->allowed + right->allowed;
    if (central && central->refutes(10) && !has_kink) return refute(*central);
    if (is_line()) return doubt;
    if (!left && !right) return central || has_finite_side_ ? doubt : kIsolated;

    // At a kink, any slope between those of the two sides is right. At the edge of a domain there is one side.
    const auto [low, high] = std::minmax({left ? *left : *right, right ? *right : *left},
                                         [](const auto& a, const auto& b) { return a.difference < b.difference; });
    Difference nearest = slope_ - low.difference < high.difference - slope_ ? low : high;
    nearest.difference = std::clamp(slope_, low.difference, high.difference);
    if (nearest.severity() <= 1) return sharpen(nearest);
    return (has_kink || !central) && nearest.refutes(1000) ? refute(nearest) : doubt;
  }

 private:
  bool is_line() const { return section_.kind == Section::Kind::Line; }
  /// A line's slope is a sum, in which an error in one term is diluted.
  double allowed(double noise, double width) const {
    return (is_line() ? 1e-7 : 1e-6) * std::abs(slope_) + noise / width;
  }
  double noise(double step) { return std::max(rounding_, 4 * measure_noise(section_, step)); }

  /// Chords close in on the function as they shorten, unless they span a jump or a pole.
  bool closes_in(double step) const {
    const auto sag = [&](double by) { return (section_.value_at(by) + section_.value_at(-by)) / 2 - section_.value; };
    return std::abs(sag(step / 2)) <= section_.most_rounding + 2 * std::abs(sag(step) - sag(step / 2));
  }

  /// No one step suits every curvature, so others are tried until one agrees.
  std::optional<Difference> closest_central() {
    const double scale = section_.scale();
    std::optional<Difference> best;
    for (const double step : {1e-5 * scale, 1e-3 * scale, 1e-7 * scale, 1e-9 * scale, 1e-5 * std::abs(section_.centre),
                              1e-11 * scale, 1e-13 * scale}) {
      const double width = section_.width(step);
      Difference trial{{slope_, section_.central_difference(step), allowed(rounding_, width)}};
      if (!std::isfinite(trial.difference)) continue;
      if (!best && trial.severity() <= 1) return trial;

      const double half = section_.central_difference(step / 2);
      if (!std::isfinite(half)) continue;
      // Where there is no curvature to see, extrapolating would only magnify the rounding.
      if (std::abs(half - trial.difference) > rounding_ / width) trial.difference = extrapolate(trial.difference, half);
      const bool is_closer = !best || std::abs(trial.difference - slope_) < 0.5 * std::abs(best->difference - slope_);
      // A line has no one-sided differences to fall back on, so it goes on until a step settles on some slope.
      if (!is_closer && (!is_line() || (best->is_settled() && best->difference != 0))) continue;
      if (trial.severity() > 1) trial.allowed = allowed(noise(step), width);
      // A short step is allowed much rounding, so coming closer within that is no evidence against a settled one.
      if (best && best->is_settled() && std::abs(trial.difference - best->difference) <= trial.allowed) continue;
      best = trial;
      if (trial.severity() <= 1) break;
      best->change = std::abs(extrapolate(half, section_.central_difference(step / 4)) - trial.difference);
    }
    return best;
  }

  /// Of second order, over the longest step at which it has settled and that no shorter one contradicts.
  std::optional<Difference> settled_one_sided(double side) {
    std::optional<Difference> best;
    for (const double share : {1e-2, 1e-3, 1e-5, 1e-7, 1e-9}) {
      const double step = side * share * section_.scale();
      const double half = section_.one_sided_difference(step / 2);
      const double difference = 2 * half - section_.one_sided_difference(step);
      if (!std::isfinite(difference)) continue;
      has_finite_side_ = true;
      const Difference trial{{slope_, difference, allowed(4 * noise(step), std::abs(step))},
                             std::abs(2 * section_.one_sided_difference(step / 4) - half - difference)};
      if (best && std::abs(difference - best->difference) <= trial.allowed + best->allowed) continue;
      best = trial.is_settled() ? std::optional(trial) : std::nullopt;
    }
    return best;
  }

  /// Whether the gap between the two sides stays as the step shrinks.
  bool jumps() {
    const auto gap = [&](double step) { return section_.central_difference(step) * section_.width(step); };
    const double step = 1e-11 * section_.scale();
    const double wide = gap(step);
    return std::abs(gap(step / 1000) - wide) < 0.01 * std::abs(wide) && std::abs(wide) > noise(1e6 * step);
  }

  /// The steeper of the two longest chords, which is the size of slopes nearby even where the slope here is 0.
  double nearby_slope() {
    double steepest = 0;
    for (const double side : {-1, 1}) {
      const double chord = std::abs(section_.one_sided_difference(side * kLongestStep * section_.scale()));
      if (std::isfinite(chord)) steepest = std::max(steepest, chord);
    }
    return steepest;
  }

  /// An agreement that allows too much is tried again over longer steps, which divide the rounding by more.
  SlopeVerdict sharpen(const SlopeComparison& agreement) {
    // An objective that is flat at 0 has no size of its own.
    const double size = slope_ == 0 && section_.magnitude == 0 ? 1 : std::min(section_.magnitude, 1.0);
    double most_allowed = kLeastResolution * std::max(std::abs(slope_), size);
    if (agreement.allowed > most_allowed) most_allowed = std::max(most_allowed, kLeastResolution * nearby_slope());
    if (agreement.allowed <= most_allowed) return agreement;
    const double scale = section_.scale();
    for (const double step : {1e-5 * std::abs(section_.centre), 1e-3 * scale, 1e-2 * scale, kLongestStep * scale}) {
      const double difference = extrapolate(section_.central_difference(step), section_.central_difference(step / 2));
      const SlopeComparison trial{slope_, difference, most_allowed};
      if (kRounding * section_.magnitude / section_.width(step) <= most_allowed && trial.severity() <= 1) return trial;
    }
    return kHidden;
  }

  /// An agreement that allows mostly for rounding gives way to a longer step's difference, if that is consistent with
  /// it and has a smaller error. The caller judges whether the result is fine enough.
  SlopeComparison tighten(SlopeComparison best) {
    if (best.allowed <= 2 * allowed(0, 1)) return best;
    for (const double step : {1e-4, 1e-3, 1e-2}) {
      if (!closes_in(step)) break;
      const double half = section_.central_difference(step / 2);
      const double difference = extrapolate(section_.central_difference(step), half);
      const double change = std::abs(extrapolate(half, section_.central_difference(step / 4)) - difference);
      const double error = allowed(noise(step), section_.width(step)) + 10 * change;
      if (error < best.allowed && std::abs(difference - best.difference) <= best.allowed)
        best = {slope_, difference, error};
    }
    return best;
  }

  /// Terms that cancel can round a short step away altogether, and then a difference of 0 says nothing.
  SlopeVerdict refute(const SlopeComparison& disagreement) {
    if (disagreement.difference != 0 || nearby_slope() == 0) return disagreement;
    return sharpen({slope_, 0, INFINITY});
  }

  const Section& section_;
  double slope_;
  double rounding_;
  bool has_finite_side_ = false;
};

}  // namespace

SlopeVerdict test_slope(const Section& section, double slope) {
  return std::isfinite(slope) ? SlopeTest(section, slope).run() : kNotFinite;
}

}  // namespace vecfuse::numeric
