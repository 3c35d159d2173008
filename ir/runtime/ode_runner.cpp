#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/runtime/failure_log.hpp"
#include "ir/runtime/routine_runner.hpp"
#include "kernels/ode/runge_kutta.hpp"

namespace vecfuse::ir {
namespace {

struct Rate {
  BodyRunner& body;

  void operator()(double time, const double* state, double* rate) const {
    body.set_argument(0, &time);
    body.set_argument(1, state);
    body.result(0) = rate;
    body.run();
  }
};

using Stepper = kernels::DormandPrince<Rate>;

class OdeRunner : public RoutineRunner {
 public:
  OdeRunner(const Ode& ode, const RoutineSite& site)
      : ode_(ode),
        site_(site),
        body_(site),
        times_(site.length(ode.times)),
        count_(static_cast<std::size_t>(body_.size(site.body->program.inputs[1].size))),
        scratch_(Stepper::scratch_length(count_)) {
    for (const Length& part : ode.parts) parts_.push_back(site.length(part));
  }

  void run(std::span<const double* const> operands, std::span<double* const> results) override {
    for (std::size_t k = 2; k + 1 < operands.size(); ++k) body_.set_argument(k, operands[k]);
    Stepper stepper({body_}, ode_.options, *operands[0], operands[1], count_, scratch_.data());
    std::int64_t row = 0;
    for (; row < times_ && advance(stepper, operands.back()[row]); ++row) {
      const double* state = stepper.state();
      for (std::size_t k = 0; k < parts_.size(); ++k)
        for (std::int64_t i = 0; i < parts_[k]; ++i) results[k][row * parts_[k] + i] = *state++;
    }
    for (std::size_t k = 0; k < parts_.size(); ++k)
      std::fill(results[k] + row * parts_[k], results[k] + times_ * parts_[k],
                std::numeric_limits<double>::quiet_NaN());
  }

  std::size_t scratch_bytes() const override { return body_.scratch_bytes() + scratch_.bytes(); }

 private:
  bool advance(Stepper& stepper, double end) const {
    const double begin = stepper.time();
    const auto fail = [&](auto cause) {
      FailureLog::note(site_.line, site_.routine.name, cause);
      return false;
    };
    if (!(end >= begin) || !std::isfinite(end - begin))
      return fail([&] { return fmt::format("the times must be finite and in order, but {} follows {}", end, begin); });
    const Stepper::Outcome outcome = stepper.advance(end);
    return outcome == Stepper::Outcome::Solved || fail([&] { return describe(outcome, begin, stepper.time(), end); });
  }

  std::string describe(Stepper::Outcome outcome, double begin, double reached, double end) const {
    if (outcome == Stepper::Outcome::RateNotFinite)
      return fmt::format("the state or its rate is not finite at the first time, {}", begin);
    if (outcome == Stepper::Outcome::StepTooSmall)
      return fmt::format("no step from the time {:.6g} meets the tolerance, so the solution may not go on from there",
                         reached);
    return fmt::format("max_steps={} took it from the time {} only to {:.6g}, and not to {}; the equation may be stiff",
                       ode_.options.max_steps, begin, reached, end);
  }

  const Ode& ode_;
  const RoutineSite& site_;
  BodyRunner body_;
  std::int64_t times_;
  std::size_t count_;
  std::vector<std::int64_t> parts_;
  Block scratch_;
};

}  // namespace

std::unique_ptr<RoutineRunner> make_runner(const Ode& ode, const RoutineSite& site) {
  return std::make_unique<OdeRunner>(ode, site);
}

}  // namespace vecfuse::ir
