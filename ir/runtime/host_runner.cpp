#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "ir/runtime/routine_runner.hpp"
#include "ir/vector/host_function.hpp"

namespace vecfuse::ir {
namespace {

using Rule = HostCall::Rule;

bool is_zero(std::span<const double> values) {
  return std::ranges::all_of(values, [](double number) { return number == 0; });
}

/// Points an array at other memory of its length.
template <class T>
const HostArray<T>& point(HostArray<T>& array, T* memory) {
  array.values = {memory, array.size()};
  return array;
}

class HostRunner : public RoutineRunner {
 public:
  HostRunner(const HostCall& host, const RoutineSite& site) : host_(host), rules_(host.function->rules), site_(site) {
    for (const Shape& shape : host.shapes) {
      std::vector<std::size_t>& lengths = shapes_.emplace_back();
      for (const Size& size : shape) lengths.push_back(static_cast<std::size_t>(site.length(size)));
    }
    const std::size_t last = host.arity();
    const bool has_tangents = !host.moved.empty();
    const bool has_adjoints = !host.active.empty();
    const bool is_second = host.rule == Rule::SecondJvp;
    for (std::size_t k = 0; k < last; ++k) {
      x_.push_back(array<const double>(k, true, false));
      const bool is_moved = std::ranges::count(host.moved, k) > 0;
      const bool is_active = std::ranges::count(host.active, k) > 0;
      if (has_tangents) tangents_.push_back(array<const double>(k, is_moved, !is_moved));
      if (has_adjoints) adjoints_.push_back(array<double>(k, is_active, !is_active || is_second));
    }
    y_ = cotangent_ = array<const double>(last, true, false);
    result_ = array<double>(last, true, false);
    if (is_second) unit_ = array<double>(last, true, true).values;
  }

  void run(std::span<const double* const> operands, std::span<double* const> results) override {
    for (std::size_t k = 0; k < x_.size(); ++k) point(x_[k], operands[k]);
    if (host_.rule == Rule::Value) {
      std::ranges::fill(point(result_, results[0]).values, std::numeric_limits<double>::quiet_NaN());
      return call_host("", [&] { rules_.value(x_, result_); });
    }
    point(y_, operands[x_.size()]);
    const std::span rest = operands.subspan(x_.size() + 1);
    const std::span tangents = rest.last(host_.moved.size());
    for (std::size_t k = 0; k < tangents.size(); ++k) point(tangents_[host_.moved[k]], tangents[k]);

    // A zero may come from a branch that is not taken, where the host's slopes need not be finite.
    if (host_.rule == Rule::Vjp || host_.rule == Rule::Hvp) {
      for (std::size_t k = 0; k < results.size(); ++k) point(adjoints_[host_.active[k]], results[k]);
      clear_adjoints();
      if (is_zero(point(cotangent_, rest[0]).values)) return;
      if (host_.rule == Rule::Vjp) return call_host("the vjp of ", [&] { rules_.vjp(x_, y_, cotangent_, adjoints_); });
      if (moves()) hvp();
    } else {
      std::ranges::fill(point(result_, results[0]).values, 0.0);
      if (!moves()) return;
      if (host_.rule == Rule::Jvp) return call_host("the jvp of ", [&] { rules_.jvp(x_, y_, tangents_, result_); });
      second_jvp(rest.first(host_.active.size()));
    }
  }

  std::size_t scratch_bytes() const override {
    std::size_t total = 0;
    for (const std::vector<double>& numbers : scratch_) total += numbers.size() * sizeof(double);
    return total;
  }

 private:
  /// With the shape of part k of the point. If it is not `owned`, each call gives it its memory.
  template <class T>
  HostArray<T> array(std::size_t k, bool is_active, bool owned) {
    Size count = 1;
    for (const Size& size : host_.shapes[k]) count = count * size;
    const auto length = static_cast<std::size_t>(site_.length(count));
    T* memory = owned ? scratch_.emplace_back(length).data() : nullptr;
    return {{memory, length}, shapes_[k], is_active};
  }

  bool moves() const {
    return std::ranges::any_of(host_.moved, [this](std::size_t k) { return !is_zero(tangents_[k].values); });
  }

  void clear_adjoints() {
    for (const HostOutput& adjoint : adjoints_) std::ranges::fill(adjoint.values, 0.0);
  }

  void hvp() {
    call_host("the hvp of ", [&] { rules_.hvp(x_, y_, cotangent_, tangents_, adjoints_); });
  }

  /// Each element is the hvp of that element of `y`, times the weights.
  void second_jvp(std::span<const double* const> weights) {
    bool has_weight = false;
    for (std::size_t k = 0; k < weights.size(); ++k) has_weight |= !is_zero({weights[k], x_[host_.active[k]].size()});
    if (!has_weight) return;
    point<const double>(cotangent_, unit_.data());
    for (std::size_t element = 0; element < unit_.size(); ++element) {
      std::ranges::fill(unit_, 0.0);
      unit_[element] = 1;
      clear_adjoints();
      hvp();
      for (std::size_t k = 0; k < weights.size(); ++k) {
        const HostOutput& product = adjoints_[host_.active[k]];
        for (std::size_t i = 0; i < product.size(); ++i)
          if (weights[k][i] != 0) result_[element] += weights[k][i] * product[i];
      }
    }
  }

  void call_host(std::string_view part, auto work) const {
    const auto failure = [&](std::string_view cause) {
      return Error(Error::Kind::Host,
                   fmt::format("{}{}host function '{}' failed: {}", site_.place, part, host_.function->name, cause));
    };
    try {
      work();
    } catch (const std::exception& error) {
      std::throw_with_nested(failure(error.what()));
    } catch (...) {
      std::throw_with_nested(failure("it threw an exception of an unknown type"));
    }
  }

  const HostCall& host_;
  const HostFunction& rules_;
  const RoutineSite& site_;
  std::vector<std::vector<std::size_t>> shapes_;
  std::vector<std::vector<double>> scratch_;
  std::vector<HostInput> x_;
  std::vector<HostInput> tangents_;
  std::vector<HostOutput> adjoints_;
  HostInput y_;
  HostInput cotangent_;
  HostOutput result_;
  std::span<double> unit_;
};

}  // namespace

std::unique_ptr<RoutineRunner> make_runner(const HostCall& host, const RoutineSite& site) {
  return std::make_unique<HostRunner>(host, site);
}

}  // namespace vecfuse::ir
