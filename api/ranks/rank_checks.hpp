#pragma once

#include <functional>
#include <string>

#include "api/bind/bind.hpp"
#include "vecfuse/model.hpp"
#include "vecfuse/ranks.hpp"

// What ranks must settle among themselves before they compute. Each function here is called by all ranks together,
// and throws the same Error on all or on none, so that no rank is left waiting. With one rank nothing is sent.
namespace vecfuse::api {

/// Runs work that makes no all-reduce of its own, under a ForkGuard.
void run_collectively(const Ranks& ranks, const std::function<void()>& work);

bool on_any_rank(const Ranks& ranks, bool holds);

/// That the ranks were compiled alike, so that their all-reduces will match.
void require_same_code(const Ranks& ranks, const ir::Program& program, const ir::Plan& setup, Strategy strategy,
                       const std::string& split);

/// That the ranks get the same bits from the work that each repeats. If not, their samplers would part and deadlock.
/// They must be known to have the same strategy.
void require_same_arithmetic(const Ranks& ranks, Strategy strategy, const Options& options);

/// `resolve_sizes`, with the total of the split size besides. The others must agree, and a rank may lack some.
SizeValues agree_on_sizes(const Ranks& ranks, const ir::Signature& signature, const ResolvedInputs& data,
                          const std::string& split);

/// That the inputs which are not split are the same everywhere.
void require_same_data(const Ranks& ranks, const ir::Signature& signature, const Inputs& inputs,
                       const std::string& split);

/// This rank's groupings, which must be those of the others, and any that it lacks because it has no rows.
std::vector<Grouping> agree_on_labels(const Ranks& ranks, const ir::Signature& signature,
                                      std::vector<Grouping> groupings, const std::string& split);

}  // namespace vecfuse::api
