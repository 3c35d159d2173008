// The problems in Stan Math, on vectors of values beside vectors of adjoints and with its GLM functions, which are its
// fastest forms. PROBLEM names the one to build. The arrays are those of problems.py.

#include <stan/math.hpp>
#include <vector>

namespace {

namespace math = stan::math;
using Eigen::VectorXd;
using math::var;
using Vector = math::var_value<VectorXd>;
using Arrays = std::vector<VectorXd>;

std::vector<int> whole(const VectorXd& numbers) { return {numbers.begin(), numbers.end()}; }

/// Stan Math has no gather; the language's indexing is written like this.
Vector gather(const Vector& values, const std::vector<int>& index) {
  stan::arena_t<VectorXd> gathered(index.size());
  for (std::size_t row = 0; row < index.size(); ++row) gathered[row] = values.val()[index[row]];
  return math::make_callback_var(gathered, [values = values, &index](const auto& result) mutable {
    for (std::size_t row = 0; row < index.size(); ++row) values.adj()[index[row]] += result.adj()[row];
  });
}

struct Chain {
  explicit Chain(const Arrays& /*none*/) {}

  var operator()(Vector& point) const {
    const auto x = [&point, rows = point.size() / 8](int t) { return point.segment(t * rows, rows); };
    const auto quotient = math::elt_divide(math::subtract(math::elt_multiply(math::add(x(0), x(1)), x(2)), x(3)), x(4));
    return math::sum(math::subtract(math::elt_multiply(math::add(quotient, x(5)), x(6)), x(7)));
  }
};

struct Radon {
  explicit Radon(const Arrays& arrays) : county(whole(arrays[0])), floor(arrays[1]), y(arrays[2]) {}

  var operator()(Vector& point) const {
    const Eigen::Index groups = point.size() - 4;
    const auto raw = point.head(groups);
    const auto beta = point.segment(groups, 1);
    const var mu = point(groups + 1);
    const var log_tau = point(groups + 2);
    const var log_sigma = point(groups + 3);
    const var tau = math::exp(log_tau);
    const var sigma = math::exp(log_sigma);
    const Vector alpha = gather(math::add(mu, math::multiply(tau, raw)), county);
    return math::normal_id_glm_lpdf<true>(y, floor, alpha, beta, sigma) + math::std_normal_lpdf<true>(raw) +
           math::normal_lpdf<true>(beta, 0, 10) + math::normal_lpdf<true>(mu, 0, 10) - tau - sigma + log_tau +
           log_sigma;
  }

  std::vector<int> county;
  Eigen::MatrixXd floor;
  VectorXd y;
};

struct Logistic {
  explicit Logistic(const Arrays& arrays) : y(whole(arrays[1])), x(arrays[0].reshaped(y.size(), Eigen::AutoSize)) {}

  var operator()(Vector& point) const {
    const var alpha = point(0);
    const auto beta = point.tail(x.cols());
    return math::bernoulli_logit_glm_lpmf<true>(y, x, alpha, beta) + math::normal_lpdf<true>(alpha, 0, 5) +
           math::normal_lpdf<true>(beta, 0, 2.5);
  }

  std::vector<int> y;
  Eigen::MatrixXd x;
};

struct Poisson {
  explicit Poisson(const Arrays& arrays)
      : site(whole(arrays[0])),
        year(whole(arrays[1])),
        log_hours(arrays[2]),
        count(whole(arrays[3])),
        sites(whole(arrays[4]).front()) {}

  var operator()(Vector& point) const {
    const Eigen::Index groups = point.size() - 3;
    const var mu = point(0);
    const auto log_sd = point.tail(2);
    Vector sd = math::exp(log_sd);
    const Vector by_site = gather(math::add(mu, math::multiply(sd(0), point.segment(1, sites))), site);
    const Vector by_year = gather(math::multiply(sd(1), point.segment(1 + sites, groups - sites)), year);
    // The offset as a column with the coefficient 1 gets the GLM function.
    return math::poisson_log_glm_lpmf<true>(count, log_hours, math::add(by_site, by_year), one) +
           math::normal_lpdf<true>(mu, 0, 5) + math::std_normal_lpdf<true>(point.segment(1, groups)) +
           math::sum(log_sd) - math::sum(sd);
  }

  std::vector<int> site;
  std::vector<int> year;
  Eigen::MatrixXd log_hours;
  std::vector<int> count;
  int sites;
  VectorXd one = VectorXd::Ones(1);
};

struct Mixture {
  explicit Mixture(const Arrays& arrays) : y(arrays[0]) {}

  var operator()(Vector& point) const {
    const var low = point(0);
    const var high = low + math::exp(point(1));
    const var log_low = math::log_inv_logit(point(4));
    const var log_high = math::log1m_inv_logit(point(4));
    const auto squares = [this](const var& mean) -> Vector {
      return math::square(math::subtract(y, math::rep_vector<Vector>(mean, static_cast<int>(y.size()))));
    };
    // The sum of logaddexp(a, b) is that of a, which needs no pass of its own, and that of softplus(b - a).
    const var low_height = log_low - point(2);
    const Vector low_drop = math::multiply(0.5 * math::exp(-2 * point(2)), squares(low));
    const Vector high_drop = math::multiply(0.5 * math::exp(-2 * point(3)), squares(high));
    const Vector gap = math::add(log_high - point(3) - low_height, math::subtract(low_drop, high_drop));
    const var fit = static_cast<double>(y.size()) * low_height - math::sum(low_drop) + math::sum(math::log1p_exp(gap));
    const auto log_sigma = point.segment(2, 2);
    return fit + math::normal_lpdf<true>(low, 0, 5) + math::normal_lpdf<true>(high, 0, 5) + math::sum(log_sigma) -
           math::sum(math::exp(log_sigma)) + point(1) + log_low + log_high;
  }

  VectorXd y;
};

Arrays& arrays() {
  static Arrays all;
  return all;
}

}  // namespace

extern "C" void add_array(const double* values, long count) { arrays().emplace_back(VectorXd::Map(values, count)); }

extern "C" void run(const double* points, long pool, long dimension, long calls, double* gradient) {
  static const PROBLEM density(arrays());
  for (long call = 0; call < calls; ++call) {
    Vector point(VectorXd::Map(points + call % pool * dimension, dimension));
    density(point).grad();
    VectorXd::Map(gradient, dimension) = point.adj();
    math::recover_memory();
  }
}
