#pragma once

#include <functional>
#include <optional>
#include <string>

#include "api/bind/bind.hpp"
#include "ir/plan/backend.hpp"
#include "os/fork_guard.hpp"
#include "vecfuse/model.hpp"
#include "vecfuse/ranks.hpp"

// All that the library knows of other ranks.
namespace vecfuse::api {

/// `backend.compile(plan)`, for a plan that may have rounds. Its runners then join their results through the binding's
/// ranks, so no back end knows of ranks.
std::unique_ptr<ir::Code> compile_with_rounds(const ir::Backend& backend, const ir::Plan& plan);

/// Something besides the program and the data that the last bits of a result depend on.
struct ArithmeticTrait {
  std::string value;   ///< Completes "rank 0 has ...".
  const char* remedy;  ///< For ranks that differ in it.
};

/// Those of the calling thread. One strategy has the same list of them on every machine.
std::vector<ArithmeticTrait> arithmetic_traits(Strategy strategy, const Options& options);

// Everything below is called by all ranks together, and throws the same Error on all or on none, so that no rank is
// left waiting. With one rank nothing is sent.

/// Throws Error if an array is rearranged by position along the split size, where each rank would see only its own
/// rows. ir::require_splittable sees the same in vectors.
void require_local_rows(const array::Graph& graph, const std::string& split);
/// The same for what shows only once the graph is lowered.
void require_splittable(const array::Graph& graph, const ir::Program& lowered, const std::string& split);

/// That the ranks were compiled alike, so that their all-reduces will match, and that they get the same bits from the
/// work that each repeats. If not, their samplers would part and deadlock.
void require_alike(const Ranks& ranks, const array::Interface& interface, const ir::Program& program, Strategy strategy,
                   const Options& options);

/// To be taken before a lock that is held around `Peers::run`. Empty for several ranks: no guard may wait for other
/// ranks, and a child process is not one of them.
std::optional<os::ForkGuard> fork_guard_for_lock(const Ranks& ranks);

/// The other ranks, during one piece of work that all do.
class Peers {
 public:
  /// `work` runs under a ForkGuard, and may throw anywhere, as in a single process. The other ranks learn of that at
  /// their next exchange, or at the end.
  static void run(const Ranks& ranks, const std::function<void(Peers&)>& work);

  /// Does `communicate`, which makes all-reduces, once it is known that no rank has failed.
  void exchange(const std::function<void()>& communicate);

  bool on_any(bool holds);

  /// Checks this rank's groupings against the others', and adds any that it lacks because it has no rows.
  void agree_on_labels(const array::Interface& interface, const std::string& split, std::vector<Grouping>& groupings);
  /// A rank without rows cannot tell the columns of its matrices, nor the number of its labelled groups.
  SizeValues sizes_of_others(const array::Interface& interface, const std::string& split, const ResolvedInputs& data);
  /// Checks that only the split size differs, and adds its total.
  void agree_on_sizes(const array::Interface& interface, const std::string& split, SizeValues& sizes);
  /// Checks that the inputs which are not split are the same everywhere.
  void agree_on_data(const ir::Signature& signature, const std::string& split, const Inputs& inputs);

  // Ranks must get the same bits, so with several of them nothing is fitted to the machine that need not be.
  int setup_vector_bits() const;
  ir::HostTraits in_common(ir::HostTraits host) const;

 private:
  explicit Peers(const Ranks& ranks) : ranks_(ranks) {}

  bool is_alone() const { return ranks_.count == 1; }

  const Ranks& ranks_;
  std::optional<os::ForkGuard> guard_{std::in_place};  ///< Empty during an exchange, and after one that threw.
};

}  // namespace vecfuse::api
