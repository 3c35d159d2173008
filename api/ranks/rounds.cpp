#include <algorithm>
#include <array>

#include "api/ranks/ranks.hpp"
#include "ir/math/scalar.hpp"
#include "vecfuse/ranks.hpp"

namespace vecfuse::api {
namespace {

/// One for each round, and then one for the plan itself.
using Bindings = std::vector<ir::Binding>;

class RoundsRunner : public ir::Runner {
 public:
  RoundsRunner(const ir::Plan& plan, const ir::Binding& binding, std::vector<std::unique_ptr<ir::Runner>> runners)
      : ranks_(*binding.ranks), runners_(std::move(runners)) {
    std::size_t room = 0;
    for (const auto& [its_plan, offset, maxima] : plan.rounds) {
      const ir::Program& program = its_plan.program;
      const auto length = static_cast<std::size_t>(binding.sizes[program[program.outputs.front().node].size]);
      messages_.push_back({static_cast<std::size_t>(binding.sizes[offset]), length - maxima, maxima});
      room = std::max(room, messages_.back().offset + sent(messages_.back()));
    }
    seed_.resize(room);
  }

  void run(const ir::Call& call) override {
    // A setup plan has the seed of its entry point in its signature, but is given none.
    if (call.seed != nullptr) std::copy_n(call.seed, messages_.front().offset, seed_.data());
    for (std::size_t round = 0; round < messages_.size(); ++round) {
      runners_[round]->run({call.parameters, seed_.data(), std::array{seed_.data() + messages_[round].offset}});
      join(messages_[round]);
    }
    runners_.back()->run({call.parameters, seed_.data(), call.results});
  }

  std::size_t scratch_bytes() const override {
    std::size_t total = seed_.size() * sizeof(double);
    for (const auto& runner : runners_) total += runner->scratch_bytes();
    return total;
  }

  DeviceTime device_time() const override {
    DeviceTime total;
    for (const auto& runner : runners_) {
      total.kernels += runner->device_time().kernels;
      total.transfers += runner->device_time().transfers;
    }
    return total;
  }

 private:
  struct Message {
    std::size_t offset;
    std::size_t sums;
    std::size_t maxima;
  };

  std::size_t sent(const Message& message) const { return message.sums + message.maxima * ranks_.count; }

  /// Each rank's maxima travel in places of their own, among zeros. So they need no second all-reduce, and keep a NaN,
  /// which MPI's maximum need not.
  void join(const Message& message) {
    const std::size_t count = message.maxima;
    double* const maxima = seed_.data() + message.offset + message.sums;
    std::fill(maxima + count, maxima + count * ranks_.count, 0.0);
    if (ranks_.rank != 0) std::swap_ranges(maxima, maxima + count, maxima + count * ranks_.rank);
    if (ranks_.count > 1) ranks_.all_reduce({seed_.data() + message.offset, sent(message)});
    for (std::size_t k = count; k < count * ranks_.count; ++k) {
      maxima[k % count] = ir::evaluate_scalar(ir::Op::Max, maxima[k % count], maxima[k]);
    }
  }

  const Ranks& ranks_;
  std::vector<std::unique_ptr<ir::Runner>> runners_;
  std::vector<Message> messages_;
  std::vector<double> seed_;  ///< The caller's, and after it the results of the rounds.
};

class RoundsCode : public ir::Code {
 public:
  RoundsCode(const ir::Backend& backend, const ir::Plan& plan) : plan_(plan) {
    for (const ir::Round& round : plan.rounds) codes_.push_back(backend.compile(round.plan));
    codes_.push_back(backend.compile(plan));
  }

  std::shared_ptr<const void> make_resident(const ir::Binding& binding) const override {
    auto bindings = std::make_shared<Bindings>(codes_.size(), binding);
    for (std::size_t k = 0; k < codes_.size(); ++k) (*bindings)[k].resident = codes_[k]->make_resident((*bindings)[k]);
    return bindings;
  }

  std::unique_ptr<ir::Runner> instantiate(const ir::Binding& binding) const override {
    const Bindings& bindings = *static_cast<const Bindings*>(binding.resident.get());
    std::vector<std::unique_ptr<ir::Runner>> runners(codes_.size());
    for (std::size_t k = 0; k < codes_.size(); ++k) runners[k] = codes_[k]->instantiate(bindings[k]);
    return std::make_unique<RoundsRunner>(plan_, binding, std::move(runners));
  }

 private:
  const ir::Plan& plan_;
  std::vector<std::unique_ptr<ir::Code>> codes_;
};

}  // namespace

std::unique_ptr<ir::Code> compile_with_rounds(const ir::Backend& backend, const ir::Plan& plan) {
  return plan.rounds.empty() ? backend.compile(plan) : std::make_unique<RoundsCode>(backend, plan);
}

}  // namespace vecfuse::api
