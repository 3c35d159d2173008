#pragma once

#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "bindings/python/fork_gate.hpp"
#include "bindings/python/gil.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::python {

enum class Call { Prepare, Value, Gradient, Jvp, Vjp, Hvp, Constrain, Hessian };

/// Runs the calls of any number of Python threads on one model. The GIL guards its members.
///
/// A call releases the GIL until one of its kind has proved brief. A brief call keeps it, because beside a busy thread
/// getting it back takes 5 ms. The work of a call hardly depends on its arguments, so one brief run is proof enough.
/// A model with host functions has no brief calls, since the holder of its lock may be waiting for the GIL.
class Runner {
 public:
  Runner(Model model, bool calls_host)
      : model_(std::move(model)), calls_host_(calls_host), histories_(model_.outputs().size()) {}

  const Model& model() const { return model_; }

  /// `work` gets a workspace of its own, and must touch no Python object.
  template <class Work>
  void run(Call call, std::size_t output, Work work) {
    run(histories_[output][static_cast<std::size_t>(call)], work);
  }

  /// For work that does depend on its arguments, such as a batch.
  template <class Work>
  void run_without_gil(Work work) {
    History none;
    run(none, work);
  }

  /// `work` changes the model's data. It keeps the GIL, so only its host functions let another call try to start.
  template <class Work>
  void replace(Work work) {
    const ForkGate gate(calls_host_);
    require_settled_data();
    if (calls_ > 0) throw Error(Error::Kind::Usage, "the data cannot be replaced while another thread calls the model");
    const Counted counted(replacements_);
    work(model_);
  }

  Data changing_data() const {
    require_settled_data();
    return calls_host_ ? without_gil([this] { return model_.changing_data(); }) : model_.changing_data();
  }

 private:
  class Counted {
   public:
    explicit Counted(int& count) : count_(++count) {}
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;
    ~Counted() { --count_; }

   private:
    int& count_;
  };

  /// Of one kind of call.
  struct History {
    bool has_run = false;
    bool is_brief = false;
  };

  void require_settled_data() const {
    if (replacements_ > 0) throw Error(Error::Kind::Usage, "the model cannot be used while its data is being replaced");
  }

  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kBrief{20};

  template <class Work>
  void run(History& history, Work work) {
    require_settled_data();
    const Counted counted(calls_);
    Workspace workspace = take_workspace();
    if (history.is_brief) {
      work(workspace);
    } else {
      const ForkGate gate(calls_host_ && !history.has_run);  // The first may have work on data to do.
      const Clock::duration time = time_without_gil([&] { work(workspace); });
      history = {true, history.is_brief || (time < kBrief && !calls_host_)};
    }
    idle_.push_back(std::move(workspace));
  }

  template <class Work>
  static Clock::duration time_without_gil(Work work) {
    const WithoutGil released;
    const auto start = Clock::now();
    work();
    return Clock::now() - start;
  }

  Workspace take_workspace() {
    if (idle_.empty()) return Workspace(model_);
    Workspace workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  Model model_;
  bool calls_host_;
  std::vector<std::array<History, static_cast<std::size_t>(Call::Hessian) + 1>> histories_;  ///< By output and call.
  std::vector<Workspace> idle_;
  int calls_ = 0;
  int replacements_ = 0;
};

}  // namespace vecfuse::python
