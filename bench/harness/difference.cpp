#include <algorithm>
#include <map>

#include "bench/harness/check.hpp"
#include "diagnosis/numeric/slope_test.hpp"

namespace vecfuse::bench {

std::vector<Expected> finite_difference(const VectorFunction& function, const CallArguments& call,
                                        std::span<const Expected> results, std::span<const Expected> slopes) {
  // The results' tests ask for the same offsets, so they share calls. A hard one asks for hundreds, so not all do.
  constexpr std::size_t kSharing = 1 << 16;
  std::map<double, std::vector<double>> known;
  std::vector<Expected> differences;
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (k % kSharing == 0) known.clear();
    const auto value_at = [&](double offset) {
      if (!known.contains(offset)) {
        std::vector<double> moved(call.x.size());
        for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = call.x[i] + offset * call.direction[i];
        const std::vector<double> all = function(moved);
        const auto rest = std::span(all).subspan(k - k % kSharing);
        known[offset].assign(rest.data(), rest.data() + std::min(rest.size(), kSharing));
      }
      return known[offset][k % kSharing];
    };
    const auto [value, tolerance] = results[k];
    const numeric::SlopeVerdict verdict = numeric::test_slope(
        {numeric::Section::Kind::Line, value_at, value, std::abs(value), 0, tolerance}, slopes[k].value);
    const auto* found = std::get_if<numeric::SlopeComparison>(&verdict);
    differences.push_back(found != nullptr ? Expected{found->difference, found->allowed} : Expected{0, INFINITY});
  }
  return differences;
}

}  // namespace vecfuse::bench
