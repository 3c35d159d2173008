#include "bench/models/workloads.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "bench/harness/random.hpp"

// No expression here makes two draws, since the order of their evaluation would depend on the compiler.
namespace vecfuse::bench {
namespace {

#include "model_texts.inc"

std::vector<double> normals(Random& random, std::size_t count, double deviation) {
  std::vector<double> draws(count);
  for (double& draw : draws) draw = random.normal(0, deviation);
  return draws;
}

/// A position in `weights`, with a chance in proportion to its weight.
std::size_t category(Random& random, std::span<const double> weights) {
  double rest = random.uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
  std::size_t position = 0;
  for (; position + 1 < weights.size() && rest >= weights[position]; ++position) rest -= weights[position];
  return position;
}

/// A group for each row, in no order. Group sizes are uneven, as real ones are, and none is empty if rows suffice.
std::vector<std::size_t> assign_groups(Random& random, std::size_t rows, std::size_t groups) {
  std::vector<double> cumulative_weight(groups);
  double total = 0;
  for (std::size_t group = 0; group < groups; ++group) {
    cumulative_weight[group] = total += 1 / static_cast<double>(group + 2);
  }
  std::vector<std::size_t> assigned(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto drawn = std::ranges::lower_bound(cumulative_weight, random.uniform(0, total));
    assigned[row] = row < groups ? row : static_cast<std::size_t>(drawn - cumulative_weight.begin());
    std::swap(assigned[row], assigned[static_cast<std::size_t>(random.uniform(0, static_cast<double>(row + 1)))]);
  }
  return assigned;
}

std::vector<double> from_one(const std::vector<std::size_t>& groups) {
  std::vector<double> index(groups.size());
  std::ranges::transform(groups, index.begin(), [](std::size_t group) { return static_cast<double>(group + 1); });
  return index;
}

Data radon_data(std::size_t n) {
  constexpr std::size_t kCounties = 85;
  Random random(1);
  const std::vector<double> effect = normals(random, kCounties, 0.3);
  const std::vector<std::size_t> county = assign_groups(random, n, kCounties);
  std::vector<double> floor(n);
  std::vector<double> log_radon(n);
  for (std::size_t row = 0; row < n; ++row) {
    floor[row] = random.chance(0.17) ? 1 : 0;
    log_radon[row] = random.normal(1.5 + effect[county[row]] - 0.7 * floor[row], 0.75);
  }
  return {{"J", double{kCounties}}, {"county", from_one(county)}, {"floor", floor}, {"log_radon", log_radon}};
}

constexpr std::size_t kLogisticPredictors = 6;

Data logistic_data(std::size_t n) {
  Random random(2);
  const std::vector<double> beta = normals(random, kLogisticPredictors, 0.6);
  const std::vector<double> x = normals(random, n * beta.size(), 1);
  std::vector<double> y(n);
  for (std::size_t row = 0; row < n; ++row) {
    double eta = 0.3;
    for (std::size_t k = 0; k < beta.size(); ++k) eta += x[row * beta.size() + k] * beta[k];
    y[row] = random.chance(1 / (1 + std::exp(-eta))) ? 1 : 0;
  }
  return {{"X", Array(n, beta.size(), x)}, {"y", y}};
}

Data poisson_data(std::size_t n) {
  constexpr std::size_t kSites = 120;
  constexpr std::size_t kYears = 20;
  Random random(3);
  const std::vector<double> site_effect = normals(random, kSites, 0.5);
  const std::vector<double> year_effect = normals(random, kYears, 0.2);
  const std::vector<std::size_t> site = assign_groups(random, n, kSites);
  const std::vector<std::size_t> year = assign_groups(random, n, kYears);
  std::vector<double> hours(n);
  std::vector<double> count(n);
  for (std::size_t row = 0; row < n; ++row) {
    hours[row] = random.uniform(0.5, 2);
    count[row] = random.poisson(hours[row] * std::exp(1 + site_effect[site[row]] + year_effect[year[row]]));
  }
  return {{"S", double{kSites}},    {"Y", double{kYears}}, {"site", from_one(site)},
          {"year", from_one(year)}, {"hours", hours},      {"count", count}};
}

Data mixture_data(std::size_t n) {
  Random random(4);
  std::vector<double> y(n);
  for (double& draw : y) draw = random.chance(0.4) ? random.normal(-1.5, 0.7) : random.normal(2, 1.1);
  return {{"y", y}};
}

constexpr std::size_t kComponents = 3;

Data mixture3_data(std::size_t n) {
  constexpr std::array<double, kComponents> kWeights{0.3, 0.5, 0.2};
  constexpr std::array<double, kComponents> kMeans{-2, 0.5, 3};
  constexpr std::array<double, kComponents> kDeviations{0.7, 0.5, 1.1};
  Random random(5);
  std::vector<double> y(n);
  for (double& draw : y) {
    const std::size_t component = category(random, kWeights);
    draw = random.normal(kMeans[component], kDeviations[component]);
  }
  return {{"K", double{kComponents}}, {"y", y}};
}

constexpr std::size_t kCategories = 4;

Data multinomial_data(std::size_t n) {
  Random random(6);
  const std::vector<double> slopes = normals(random, kLogisticPredictors * kCategories, 0.6);
  const std::vector<double> x = normals(random, n * kLogisticPredictors, 1);
  std::vector<std::size_t> y(n);
  std::vector<double> odds(kCategories);
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t k = 0; k < kCategories; ++k) {
      double eta = 0;
      for (std::size_t d = 0; d < kLogisticPredictors; ++d) {
        eta += x[row * kLogisticPredictors + d] * slopes[d * kCategories + k];
      }
      odds[k] = std::exp(eta);
    }
    y[row] = category(random, odds);
  }
  return {{"K", double{kCategories}}, {"X", Array(n, kLogisticPredictors, x)}, {"y", from_one(y)}};
}

constexpr std::array kWorkloads{
    Workload{"radon", radon_text, 919, 3, radon_data},
    Workload{"logistic", logistic_text, 3020, kLogisticPredictors + 1, logistic_data},
    Workload{"poisson", poisson_text, 2000, 4, poisson_data},
    Workload{"mixture", mixture_text, 1000, 1, mixture_data},
    Workload{"mixture3", mixture3_text, 10000, 1, mixture3_data, 80},
    Workload{"mixture3_by_hand", mixture3_by_hand_text, 10000, 1, mixture3_data, 24},
    Workload{"multinomial", multinomial_text, 3000, kLogisticPredictors + 1, multinomial_data, 160},
};

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  names.reserve(kWorkloads.size());
  for (const Workload& workload : kWorkloads) names.emplace_back(workload.name);
  return names;
}

Workload find_workload(std::string_view name) {
  return kWorkloads.at(
      static_cast<std::size_t>(std::ranges::find(kWorkloads, name, &Workload::name) - kWorkloads.begin()));
}

}  // namespace vecfuse::bench
