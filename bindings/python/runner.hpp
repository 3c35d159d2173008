#pragma once

#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "bindings/python/gil.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::python {

enum class Call { Prepare, Value, Gradient, Jvp, Vjp, Hvp, Constrain, Hessian };

/// Runs the calls of any number of Python threads on one model. The GIL guards its members.
///
/// A call releases the GIL until one of its kind has proved brief. A brief call keeps it, because beside a busy thread
/// getting it back takes 5 ms. The work of a call hardly depends on its arguments, so one brief run is proof enough.
class Runner {
 public:
  explicit Runner(Model model) : model_(std::move(model)), is_brief_(model_.outputs().size()) {}

  const Model& model() const { return model_; }

  /// `work` gets a workspace of its own, and must touch no Python object.
  template <class Work>
  void run(Call call, std::size_t output, Work work) {
    run(is_brief_[output][static_cast<std::size_t>(call)], work);
  }

  /// For work that does depend on its arguments, such as a batch.
  template <class Work>
  void run_without_gil(Work work) {
    bool is_brief = false;
    run(is_brief, work);
  }

  /// For a change of its data. No call can start for as long as the caller then keeps the GIL.
  Model& idle_model() {
    if (calls_ > 0) throw Error(Error::Kind::Usage, "the data cannot be replaced while another thread calls the model");
    return model_;
  }

 private:
  class Counted {
   public:
    explicit Counted(Runner& runner) : calls_(++runner.calls_) {}
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;
    ~Counted() { --calls_; }

   private:
    int& calls_;
  };

  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kBrief{20};

  template <class Work>
  void run(bool& is_brief, Work work) {
    const Counted counted(*this);
    Workspace workspace = take_workspace();
    if (is_brief) {
      work(workspace);
    } else if (time_without_gil([&] { work(workspace); }) < kBrief) {
      is_brief = true;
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
  std::vector<std::array<bool, static_cast<std::size_t>(Call::Hessian) + 1>> is_brief_;  ///< By output and call.
  std::vector<Workspace> idle_;
  int calls_ = 0;
};

}  // namespace vecfuse::python
