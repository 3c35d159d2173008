#pragma once

#include <optional>
#include <span>

#include "stats/functions.hpp"

// A link takes the real line to a rate or a probability, as exp and logistic do. In its tails it rounds to 0, 1 or
// infinity long before its logarithm is out of range, so these find that logarithm from the link's own argument.
// Each gives nothing for a value that is no link.
namespace vecfuse::stats {

struct LogOfLink {
  Value log;
  /// The link has a factor that can be 0 and depends on parameters. There the slope in `log` says nothing of it.
  bool can_vanish = false;
};

/// For a link, or a product of links and one other factor.
std::optional<LogOfLink> log_of_link(Value x);
/// log(1 + x)
std::optional<Value> log1p_of_link(Value x);
/// `t`, if p is logistic(t) in any of its usual spellings.
std::optional<Value> logit_of_link(Value p);

/// A primitive as a user wrote it: if it takes the logarithm of a link, by one of the above.
Value apply_to_links(ir::Op op, std::span<const Value> operands);

/// The same value, with a factor `1 - p` taken from the link of p if it has one.
Value with_exact_complement(Value x);
/// `x * log`, but 0 wherever x is.
Value times_log(Value x, Value log);

/// The logarithm of the standard normal distribution function, and its slope.
struct LogNormalCdf {
  explicit LogNormalCdf(Value unbounded);

  Value z;  ///< Cut off where the rest is 0, which keeps 0 * inf out of the slopes.
  Value value;
  Value slope;
};

}  // namespace vecfuse::stats
