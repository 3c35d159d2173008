#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "api/bind/input_writer.hpp"
#include "api/fallback.hpp"
#include "api/ranks/ranks.hpp"
#include "api/replace/changing_data.hpp"
#include "ir/lower/program.hpp"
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

/// How a program is lowered for these options.
ir::LoweringOptions lowering_options(const Options& options, SizeValues sizes = {});
/// The lowering that `bind` would choose.
std::shared_ptr<const ir::Lowered> lowered_for(const Program& program, const Data& data, const Options& options);

/// The code for one lowering of a program.
class CompiledState {
 public:
  /// All but `lowered` outlive this.
  CompiledState(const array::Graph& graph, const ir::Program& lowered, const ir::Backend& backend,
                const Options& options);

  /// The lowered program, with its work on data alone replaced by the results of `setup`.
  const ir::Program& program() const { return program_; }
  const ir::Plan& setup() const { return setup_; }
  const ir::Target& target() const { return target_; }
  /// The inputs that `bind` must make of the data.
  const ir::InputSet& wanted() const { return wanted_; }
  /// The inputs of `program` that may be replaced in a model, derived ones included.
  const ir::InputSet& changing() const { return changing_; }

  /// That program with only one of its outputs.
  ir::Program output_alone(std::size_t output) const;
  bool may_rewrite(std::size_t output) const;

  /// What a variant can decide for an output: nothing, if the back end takes none.
  ir::Choices choices(std::size_t output) const;
  /// Each variant is compiled once, for the output as it was written and for each form that it is rewritten to.
  const EntryPoint& entry(Mode mode, std::size_t output, const ir::Variant& variant,
                          const std::shared_ptr<const ir::Program>& rewritten = nullptr) const;

  /// The same entry point's plans, without the wait for its code.
  const ir::EntryPlans& plans(Mode mode, std::size_t output, const ir::Variant& variant,
                              const std::shared_ptr<const ir::Program>& rewritten) const;

 private:
  /// The caller holds the mutex.
  EntryPoint& planned(Mode mode, std::size_t output, const ir::Variant& variant,
                      const std::shared_ptr<const ir::Program>& rewritten) const;

  const Options& options_;
  const ir::Backend& backend_;
  ir::Target target_;
  ir::Program program_;
  ir::Plan setup_;
  ir::InputSet changing_;
  ir::InputSet wanted_;
  mutable std::mutex mutex_;
  mutable std::vector<std::vector<std::unique_ptr<EntryPoint>>> entries_;  ///< By entry point, its variants.
};

/// Each lowering of a program is compiled once. Without arrays there is only one.
class CompiledProgram {
 public:
  CompiledProgram(Program program, Options options);

  const Program& source() const { return source_; }
  const array::Graph& graph() const { return ir::ProgramAccess::graph(source_); }
  /// Its strategy is set.
  const Options& options() const { return options_; }
  const ir::Backend& backend() const { return *backend_; }
  /// The user's, which come first.
  std::size_t output_count() const { return output_count_; }

  const CompiledState& for_sizes(const SizeValues& sizes) const;
  /// Throws Error for an output that does not exist, or that the mode does not apply to.
  void require_entry(Mode mode, std::size_t output) const;

  /// Compiles the likeliest variant, and has `bind` compile the one for its data if that is another. Where the
  /// lowering depends on sizes it does so for those bound so far, and for stand-ins if it `guesses`.
  void prepare(Mode mode, std::size_t output, bool guesses = false) const;
  std::set<std::pair<Mode, std::size_t>> prepared() const;

 private:
  Program source_;
  Options options_;
  std::unique_ptr<ir::Backend> backend_;
  std::size_t output_count_ = 0;
  bool depends_on_sizes_ = false;
  mutable std::mutex mutex_;
  /// Each with the assumptions of its lowering.
  mutable std::vector<std::pair<std::vector<Size>, std::unique_ptr<CompiledState>>> lowerings_;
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
  ModelState(std::shared_ptr<const CompiledProgram> source, const Data& data, Ranks ranks);

  const CompiledProgram& source() const { return *source_; }
  const CompiledState& compiled() const { return *compiled_; }
  /// Of any output of the lowered program.
  std::size_t output_size(std::size_t output) const;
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
  std::size_t constrained_dimension = 0;
  std::vector<Variable> constrained;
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
  void compute_inputs(CopiedInputs& copied, Peers& peers) const;
  /// Gives the results.
  Inputs run(const ir::Plan& setup, const SizeValues& sizes, const Inputs& inputs, Peers& peers) const;
  DataSet& data_for(std::size_t output) const;
  ir::Binding bind(const ir::Plan& plan, const SizeValues& sizes, Inputs inputs) const;
  /// `inputs`, extended to those of `user` by the results of `setup`.
  Inputs run_setup(const ir::Plan& setup, const ir::Signature& user, const SizeValues& sizes, Inputs inputs,
                   Peers& peers) const;
  BoundEntry bind_entry(Mode mode, std::size_t output, Peers& peers) const;

  std::shared_ptr<const CompiledProgram> source_;
  const CompiledState* compiled_ = nullptr;
  Ranks ranks_;
  bool infinite_data_ = false;
  mutable std::mutex mutex_;  ///< For those below, which change on the first use of an entry point.
  mutable DataSet users_;
  std::unique_ptr<ChangingData> changing_;
  mutable std::map<std::size_t, std::unique_ptr<DataSet>> rewritten_;  ///< By output; null if nothing was gained.
  mutable std::map<std::pair<Mode, std::size_t>, BoundEntry> bound_;
};

}  // namespace vecfuse::api
