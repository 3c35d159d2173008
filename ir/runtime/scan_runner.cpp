#include <algorithm>

#include "ir/runtime/routine_runner.hpp"

namespace vecfuse::ir {
namespace {

class ScanRunner : public RoutineRunner {
 public:
  ScanRunner(const Scan& scan, const RoutineSite& site)
      : scan_(scan), program_(site.body->program), is_whole_(site.is_whole_scan), body_(site), spare_(spare_length()) {}

  void run(std::span<const double* const> operands, std::span<double* const> results) override {
    const std::int64_t steps = body_.size(scan_.steps);
    for (std::size_t k = 0; k < program_.inputs.size(); ++k) body_.set_argument(k, operands[k]);
    if (steps == 0) {
      for (std::size_t k = 0; k < scan_.states; ++k) std::copy_n(operands[k], input_length(k), results[k]);
    } else if (is_whole_) {
      for (std::size_t k = 0; k < results.size(); ++k) body_.result(k) = results[k];
      body_.run(spare_.data());
    } else {
      for (std::int64_t step = 0; step < steps; ++step) run_step(operands, results, step, steps - 1 - step);
    }
  }

  std::size_t scratch_bytes() const override { return body_.scratch_bytes() + spare_.bytes(); }

 private:
  std::int64_t input_length(std::size_t k) const { return body_.size(program_.inputs[k].size); }

  std::size_t spare_length() const {
    std::int64_t total = 0;
    for (std::size_t k = 0; k < scan_.states; ++k) total += input_length(k);
    return static_cast<std::size_t>(total);
  }

  /// A state goes back and forth between its result and a spare place, so that the last step writes the result.
  void run_step(std::span<const double* const> operands, std::span<double* const> results, std::int64_t step,
                std::int64_t steps_left) {
    const std::int64_t row = scan_.backwards ? steps_left : step;
    double* spare = spare_.data();
    for (std::size_t k = 0; k < scan_.states; spare += input_length(k++)) {
      if (step > 0) body_.set_argument(k, body_.result(k));
      body_.result(k) = steps_left % 2 == 0 ? results[k] : spare;
    }
    for (std::size_t k = scan_.states; k < scan_.states + scan_.sequences; ++k) {
      const auto* bytes = reinterpret_cast<const std::byte*>(operands[k]);
      body_.set_argument(
          k, reinterpret_cast<const double*>(bytes + row * input_length(k) * element_bytes(program_.inputs[k])));
    }
    for (std::size_t k = scan_.states; k < results.size(); ++k)
      body_.result(k) = results[k] + row * body_.size(program_[program_.outputs[k].node].size);
    body_.run();
  }

  const Scan& scan_;
  const Program& program_;
  bool is_whole_;
  BodyRunner body_;
  Block spare_;
};

}  // namespace

std::unique_ptr<RoutineRunner> make_runner(const Scan& scan, const RoutineSite& site) {
  return std::make_unique<ScanRunner>(scan, site);
}

}  // namespace vecfuse::ir
