#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include "diagnosis/numeric/sensitivity.hpp"
#include "diagnosis/numeric/slope_test.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// The scalar whose gradient is checked: the first output, or a weighted sum of it if it is a vector.
class Objective {
 public:
  /// The weights outlive this.
  Objective(const Model& model, std::span<const double> weights)
      : workspace_(model), is_scalar_(model.outputs().front().is_scalar), weights_(weights), terms_(weights.size()) {}

  /// One for each element of the first output. In a vector they keep large elements from drowning the others.
  static std::vector<double> choose_weights(const Model& model, std::span<const double> x) {
    if (model.outputs().front().is_scalar) return {1};
    std::vector<double> weights(model.outputs().front().size);
    Workspace(model).value(0, x, weights);
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a check must give the same answer each time.
    for (double& weight : weights)
      weight = numeric::random_weight(random) / (std::isfinite(weight) ? std::max(std::abs(weight), 1.0) : 1);
    return weights;
  }

  Workspace& workspace() { return workspace_; }

  double value(std::span<const double> x) {
    workspace_.value(0, x, terms_);
    return std::inner_product(terms_.begin(), terms_.end(), weights_.begin(), 0.0);
  }

  /// What the rounding of the latest value goes by.
  double magnitude() const {
    double total = 0;
    for (std::size_t k = 0; k < terms_.size(); ++k) total += std::abs(terms_[k] * weights_[k]);
    return total;
  }

  std::vector<double> gradient(std::span<const double> x) {
    std::vector<double> slopes(x.size());
    if (is_scalar_) {
      workspace_.gradient(x, slopes);
    } else {
      workspace_.vjp(0, x, weights_, slopes);
    }
    return slopes;
  }

 private:
  Workspace workspace_;
  bool is_scalar_;
  std::span<const double> weights_;
  std::vector<double> terms_;
};

/// Positions are in the flat parameter vector.
struct SlopeCheck {
  struct Worst : numeric::SlopeComparison {
    std::size_t position;
    std::size_t count;  ///< Of the elements that moved together.
  };
  struct Omission {
    std::size_t position;
    std::string_view cause;
  };

  std::size_t compared = 0;
  std::optional<Worst> worst;
  std::optional<Omission> first_omission;
};

/// The gradient of the Objective with these weights against finite differences. Where one element at a time would take
/// too long, they move in groups, and a group that does not agree is halved until the element is found.
SlopeCheck check_slopes(const Model& model, std::span<const double> weights, std::span<const double> x);

}  // namespace vecfuse::api
