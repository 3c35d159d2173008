#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/plan/backend.hpp"
#include "ir/vector/routine.hpp"

// Each kind of routine runs in the same way for every strategy on the host.
namespace vecfuse::ir {

/// One External node in one workspace. All that it refers to outlives the runner.
struct RoutineSite {
  const Routine& routine;
  std::string place;  ///< Such as `m.vf:3: `. It may be empty.
  std::uint32_t line;
  const SizeValues& sizes;
  int max_vector_bits;
  const Plan* body;
  const Code* code;    ///< Of the body.
  bool is_whole_scan;  ///< That code runs all the steps. See Backend::compile_scan.

  std::int64_t length(const Length& size) const { return size ? evaluate(*size, sizes) : 1; }
};

class RoutineRunner {
 public:
  virtual ~RoutineRunner() = default;
  /// The memory has no padding and no particular alignment, and no result overlaps anything else. What is thrown here
  /// comes out of the user's call.
  virtual void run(std::span<const double* const> operands, std::span<double* const> results) = 0;
  virtual std::size_t scratch_bytes() const = 0;
};

std::unique_ptr<RoutineRunner> make_runner(const Dense& dense, const RoutineSite& site);
std::unique_ptr<RoutineRunner> make_runner(const Scan& scan, const RoutineSite& site);
std::unique_ptr<RoutineRunner> make_runner(const Ode& ode, const RoutineSite& site);
std::unique_ptr<RoutineRunner> make_runner(const HostCall& host, const RoutineSite& site);

/// The code of a routine's body, ready to be called.
class BodyRunner {
 public:
  explicit BodyRunner(const RoutineSite& site);

  std::int64_t size(SizeId of_body) const { return binding_.sizes[of_body]; }
  double*& result(std::size_t k) { return buffers_[k]; }
  void set_argument(std::size_t k, const double* memory) { buffers_[results_ + k] = const_cast<double*>(memory); }
  /// See Backend::compile_scan for `spare`.
  // NOLINTNEXTLINE(readability-non-const-parameter): the code writes there, as it may not to a true parameter.
  void run(double* spare = nullptr) { runner_->run({.parameters = spare, .results = buffers_}); }
  std::size_t scratch_bytes() const { return runner_->scratch_bytes(); }

 private:
  Binding binding_;
  std::unique_ptr<Runner> runner_;
  std::size_t results_;
  std::vector<double*> buffers_;
};

}  // namespace vecfuse::ir
