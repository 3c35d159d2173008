#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "api/constrain.hpp"
#include "api/state.hpp"
#include "io/text/errors.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse {
namespace api {
namespace {

/// One of a call's arrays, with what it must be.
template <class T>
struct Argument {
  const char* name;
  std::span<T> array;
  std::size_t length;
  bool is_ours = false;  ///< A local variable, which no caller's array can overlap.
};
using In = Argument<const double>;
using Out = Argument<double>;

// The failures are out of line so that a call's checks stay a few instructions: small models take under 100 ns.
[[noreturn, gnu::cold, gnu::noinline]] void fail_length(const char* name, std::size_t actual, std::size_t expected) {
  throw usage_error("'{}' has {} elements, but needs {}", name, actual, expected);
}

[[noreturn, gnu::cold, gnu::noinline]] void fail_overlap(const char* result, const char* other) {
  throw usage_error("'{}' overlaps '{}' in memory", result, other);
}

template <class T>
[[gnu::always_inline]] inline void check_length(Argument<T> argument) {
  if (argument.array.size() != argument.length) fail_length(argument.name, argument.array.size(), argument.length);
}

template <class T>
[[gnu::always_inline]] inline void check_apart(Out result, Argument<T> other) {
  if (result.is_ours || other.is_ours) return;
  constexpr std::less<> kBefore;
  const double* a = result.array.data();
  const double* b = other.array.data();
  if (kBefore(a, b + other.length) && kBefore(b, a + result.length) && result.length != 0 && other.length != 0) {
    fail_overlap(result.name, other.name);
  }
}

[[gnu::always_inline]] inline void check_result(Out result, In first, In last) {
  check_length(result);
  check_apart(result, first);
  check_apart(result, last);
}

}  // namespace

class WorkspaceState {
 public:
  explicit WorkspaceState(std::shared_ptr<const ModelState> model)
      : model_(std::move(model)), runners_(model_->compiled().program().outputs.size() * kModeCount) {}

  EntryRunner& runner(Mode mode, std::size_t output) {
    if (output < model_->outputs.size()) {
      if (EntryRunner& ready = runners_[entry_number(mode, output)]) return ready;
    }
    model_->source().require_entry(mode, output);
    return add_runner(mode, output);
  }

  template <std::size_t Inputs, std::size_t Results>
  [[gnu::always_inline]] void call(Mode mode, std::size_t output, const std::array<In, Inputs>& in,
                                   const std::array<Out, Results>& out) {
    EntryRunner& prepared = runner(mode, output);
    // Without loops, the arguments stay in registers.
    static_assert(Inputs <= 2 && Results <= 2);
    check_length(in.front());
    check_length(in.back());
    check_result(out.front(), in.front(), in.back());
    std::array<double*, Results> results{out.front().array.data()};
    if constexpr (Results > 1) {
      check_result(out.back(), in.front(), in.back());
      check_apart(out.back(), out.front());
      results.back() = out.back().array.data();
    }
    run(prepared, in.front().array.data(), in.back().array.data(), results);
  }

  void hessian(std::span<const double> x, std::span<double> matrix) {
    const std::size_t n = dimension();
    EntryRunner& products = runner(Mode::Hvp, 0);
    check_length(In{"x", x, n});
    check_length(Out{"matrix", matrix, n * n});
    check_apart(Out{"matrix", matrix, n * n}, In{"x", x, n});
    for (std::size_t row = 0; row < n; ++row) {
      std::ranges::fill(unit_, 0.0);
      unit_[row] = 1;
      run(products, x.data(), unit_.data(), std::array{&matrix[row * n]});
      for (std::size_t column = 0; column < row; ++column) matrix[column * n + row] = matrix[row * n + column];
    }
  }

  void constrain(std::span<const double> x, std::span<double> values) {
    const In point{"x", x, dimension()};
    check_length(point);
    check_result({"values", values, model_->constrained_dimension}, point, point);
    if (model_->source().graph().constraints.empty()) return copy_by_rows(*model_, x, values);
    run(own_runner(0), x.data(), x.data(), std::array{values.data()});
  }

  void unconstrain(std::span<const double> values, std::span<double> x) {
    const In point{"values", values, model_->constrained_dimension};
    check_length(point);
    check_result({"x", x, dimension()}, point, point);
    // Bad values leave `x` as it was.
    std::vector<double> free(x.size());
    api::unconstrain(*model_, values, free, [&] {
      std::vector<double> bounds(model_->output_size(model_->outputs.size() + 1));
      run(own_runner(1), free.data(), free.data(), std::array{bounds.data()});
      return bounds;
    });
    std::ranges::copy(free, x.begin());
  }

  std::size_t dimension() const { return model_->dimension; }
  /// 0 for an output that does not exist, which `call` reports.
  std::size_t length(std::size_t output) const {
    return output < model_->outputs.size() ? model_->outputs[output].size : 0;
  }

  void require_scalar_objective() const {
    const Variable& objective = model_->outputs.front();
    if (objective.is_scalar) return;
    throw usage_error("the objective '{}' is {}, so it needs the call that takes an output", objective.name,
                      objective.shape.size() == 1 ? "a vector" : "an array");
  }

  std::span<const EntryRunner> runners() const { return runners_; }

 private:
  template <std::size_t Results>
  [[gnu::always_inline]] void run(EntryRunner& prepared, const double* x, const double* seed,
                                  std::array<double*, Results> results) {
    try {
      prepared.run(x, seed, results);
    } catch (const Error& error) {
      retire_after(error);
      throw;
    }
  }

  /// For the outputs that lowering adds after the user's.
  EntryRunner& own_runner(std::size_t number) {
    const std::size_t output = model_->outputs.size() + number;
    EntryRunner& ready = runners_[entry_number(Mode::Value, output)];
    return ready ? ready : add_runner(Mode::Value, output);
  }

  EntryRunner& add_runner(Mode mode, std::size_t output) {
    if (!fault_.empty()) {
      throw Error(Error::Kind::Device,
                  fmt::format("this workspace cannot be used since its device failed: {}", fault_));
    }
    try {
      auto made = model_->make_runner(mode, output);
      if (mode == Mode::Hvp) unit_.resize(dimension());
      return runners_[entry_number(mode, output)] = std::move(made);
    } catch (const Error& error) {
      retire_after(error);
      throw;
    }
  }

  /// Nothing on a device that has failed can be trusted. Without runners, every later call meets the refusal above.
  void retire_after(const Error& error) {
    if (error.kind() != Error::Kind::Device) return;
    fault_ = error.what();
    for (auto& prepared : runners_) prepared = {};
  }

  std::shared_ptr<const ModelState> model_;
  std::vector<EntryRunner> runners_;
  std::vector<double> unit_;  ///< The direction for a row of the Hessian.
  std::string fault_;
};

}  // namespace api

using api::In;
using api::Out;

Workspace::Workspace(const Model& model) : state_(std::make_unique<api::WorkspaceState>(model.state_)) {}
Workspace::Workspace(Workspace&& other) noexcept = default;
Workspace& Workspace::operator=(Workspace&& other) noexcept = default;
Workspace::~Workspace() = default;

void Workspace::prepare(Mode mode, std::size_t output) { state_->runner(mode, output); }

std::size_t Workspace::scratch_bytes() const {
  std::size_t total = 0;
  for (const auto& prepared : state_->runners()) total += prepared ? prepared.scratch_bytes() : 0;
  return total;
}

DeviceTime Workspace::device_time() const {
  DeviceTime total;
  for (const auto& prepared : state_->runners()) {
    if (!prepared) continue;
    total.kernels += prepared.device_time().kernels;
    total.transfers += prepared.device_time().transfers;
  }
  return total;
}

double Workspace::value(std::span<const double> x) {
  state_->require_scalar_objective();
  double result = 0;
  value(0, x, {&result, 1});
  return result;
}

double Workspace::gradient(std::span<const double> x, std::span<double> gradient) {
  const std::size_t n = state_->dimension();
  double result = 0;
  state_->call(Mode::Gradient, 0, std::array{In{"x", x, n}},
               std::array{Out{"value", {&result, 1}, 1, true}, Out{"gradient", gradient, n}});
  return result;
}

Workspace::Slope Workspace::jvp(std::span<const double> x, std::span<const double> direction) {
  state_->require_scalar_objective();
  Slope result{};
  jvp(0, x, direction, {&result.value, 1}, {&result.derivative, 1});
  return result;
}

void Workspace::hvp(std::span<const double> x, std::span<const double> direction, std::span<double> product) {
  const std::size_t n = state_->dimension();
  state_->call(Mode::Hvp, 0, std::array{In{"x", x, n}, In{"direction", direction, n}},
               std::array{Out{"product", product, n}});
}

void Workspace::constrain(std::span<const double> x, std::span<double> values) { state_->constrain(x, values); }
void Workspace::unconstrain(std::span<const double> values, std::span<double> x) { state_->unconstrain(values, x); }

void Workspace::hessian(std::span<const double> x, std::span<double> matrix) { state_->hessian(x, matrix); }

void Workspace::value(std::size_t output, std::span<const double> x, std::span<double> values) {
  state_->call(Mode::Value, output, std::array{In{"x", x, state_->dimension()}},
               std::array{Out{"values", values, state_->length(output)}});
}

void Workspace::jvp(std::size_t output, std::span<const double> x, std::span<const double> direction,
                    std::span<double> values, std::span<double> tangent) {
  const std::size_t n = state_->dimension();
  const std::size_t m = state_->length(output);
  state_->call(Mode::Jvp, output, std::array{In{"x", x, n}, In{"direction", direction, n}},
               std::array{Out{"values", values, m}, Out{"tangent", tangent, m}});
}

void Workspace::vjp(std::size_t output, std::span<const double> x, std::span<const double> cotangent,
                    std::span<double> product) {
  const std::size_t n = state_->dimension();
  state_->call(Mode::Vjp, output, std::array{In{"x", x, n}, In{"cotangent", cotangent, state_->length(output)}},
               std::array{Out{"product", product, n}});
}

}  // namespace vecfuse
