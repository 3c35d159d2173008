#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "api/bind/bind.hpp"
#include "api/fallback.hpp"
#include "api/ranks/ranks.hpp"
#include "api/replace/changing_data.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/plan/backend.hpp"
#include "ir/specialise/data_specialiser.hpp"
#include "ir/specialise/rewrites/rewrites.hpp"
#include "vecfuse/model.hpp"

// What stands behind the public handles Compiled and Model.
namespace vecfuse::api {

/// An entry point is one mode of one output. They are numbered densely, for tables.
inline constexpr std::size_t kModeCount = static_cast<std::size_t>(Mode::Hvp) + 1;
inline std::size_t entry_number(Mode mode, std::size_t output) {
  return output * kModeCount + static_cast<std::size_t>(mode);
}

struct EntryPoint {
  ir::EntryPlans plans;
  std::shared_ptr<const ir::Program> rewritten;  ///< What was planned, unless that is the output as it was written.
  std::unique_ptr<EntryCode> code;               ///< Null while it is only planned.
};

class CompiledState {
 public:
  /// `graph` is null for a program that the library made from a user's, which was checked.
  CompiledState(const ir::Program& source, std::shared_ptr<const array::Graph> graph, const Options& options);

  Strategy strategy() const { return strategy_; }
  const Options& options() const { return options_; }
  /// The source program, with its work on data alone replaced by the results of `setup`.
  const ir::Program& program() const { return program_; }
  const array::Graph* graph() const { return graph_.get(); }
  const ir::Plan& setup() const { return setup_; }
  const ir::Target& target() const { return target_; }
  const ir::Backend& backend() const { return *backend_; }
  /// The inputs of `program` that may be replaced in a model, derived ones included.
  const ir::InputSet& changing() const { return changing_; }

  /// That program with only one of its outputs.
  ir::Program output_alone(std::size_t output) const;
  bool may_rewrite(std::size_t output) const;

  /// Throws Error for an output that does not exist, or that the mode does not apply to.
  void require_entry(Mode mode, std::size_t output) const;
  /// What a variant can decide for an entry point: nothing, if the back end takes none.
  ir::Choices choices(Mode mode, std::size_t output) const;
  /// Each variant is compiled once, for the output as it was written and for each form that it is rewritten to.
  const EntryPoint& entry(Mode mode, std::size_t output, const ir::Variant& variant,
                          const std::shared_ptr<const ir::Program>& rewritten = nullptr) const;

  /// The same entry point's plans, without the wait for its code.
  const ir::EntryPlans& plans(Mode mode, std::size_t output, const ir::Variant& variant,
                              const std::shared_ptr<const ir::Program>& rewritten) const;

  /// Compiles the likeliest variant, and has `bind` compile the one for its data if that is another.
  void prepare(Mode mode, std::size_t output) const;
  std::set<std::pair<Mode, std::size_t>> prepared() const;

 private:
  /// The caller holds the mutex.
  EntryPoint& planned(Mode mode, std::size_t output, const ir::Variant& variant,
                      const std::shared_ptr<const ir::Program>& rewritten) const;

  std::shared_ptr<const array::Graph> graph_;
  Options options_;
  Strategy strategy_;
  std::unique_ptr<ir::Backend> backend_;
  ir::Target target_;
  ir::Program program_;
  ir::Plan setup_;
  ir::InputSet changing_;
  mutable std::mutex mutex_;
  mutable std::vector<std::vector<std::unique_ptr<EntryPoint>>> entries_;  ///< By entry point, its variants.
  mutable std::set<std::pair<Mode, std::size_t>> prepared_;
};

/// What entry points are bound to: the user's data, or what the rewrites have made of it for one output.
struct DataSet {
  std::shared_ptr<const ir::Program> rewritten;  ///< Null for the user's.
  std::vector<std::string> notes;                ///< What the rewrites did.
  SizeValues sizes;
  Inputs inputs;  ///< Unless the specialiser has them.
  std::optional<ir::DataSpecialiser> specialiser;

  Inputs in_users_order() const { return specialiser ? specialiser->in_users_order() : inputs; }
};

/// How one entry point is made to suit a model's data.
struct Specialisation {
  DataSet& data;
  ir::Choices choices;
  ir::Variant variant;
};

class ModelState {
 public:
  ModelState(std::shared_ptr<const CompiledState> compiled, const Data& data, Ranks ranks);

  const CompiledState& compiled() const { return *compiled_; }
  const SizeValues& size_values() const { return users_.sizes; }
  // Once the model is shared, the caller of these two holds the mutex.
  Specialisation specialise(Mode mode, std::size_t output) const;
  const EntryPoint& entry_for(Mode mode, std::size_t output) const;

  EntryRunner make_runner(Mode mode, std::size_t output) const;
  /// Gives `work` the inputs that may be replaced, while no entry point is being bound.
  template <class Work>
  auto with_changing_data(Work work) const {
    const os::ForkSafeLock lock(mutex_);
    return work(*changing_);
  }

  std::size_t dimension = 0;
  std::vector<Variable> parameters;
  std::vector<Variable> outputs;
  std::vector<std::pair<std::string, std::size_t>> sizes;
  std::vector<Grouping> groupings;

 private:
  struct BoundEntry {
    const EntryCode* code = nullptr;
    EntryCode::Binding binding;
  };

  CopiedInputs copy_data(const Data& data, Peers& peers);
  void list_variables();
  DataSet& data_for(std::size_t output) const;
  ir::Binding bind(const ir::Plan& plan, const SizeValues& sizes, Inputs inputs) const;
  /// `inputs`, extended to those of `user` by the results of `setup`.
  Inputs run_setup(const ir::Plan& setup, const ir::Signature& user, const SizeValues& sizes, Inputs inputs,
                   Peers& peers) const;
  BoundEntry bind_entry(Mode mode, std::size_t output, Peers& peers) const;

  std::shared_ptr<const CompiledState> compiled_;
  Ranks ranks_;
  bool infinite_data_ = false;
  mutable std::mutex mutex_;  ///< For those below, which change on the first use of an entry point.
  mutable DataSet users_;
  std::unique_ptr<ChangingData> changing_;
  mutable std::map<std::size_t, std::unique_ptr<DataSet>> rewritten_;  ///< By output; null if nothing was gained.
  mutable std::map<std::pair<Mode, std::size_t>, BoundEntry> bound_;
};

}  // namespace vecfuse::api
