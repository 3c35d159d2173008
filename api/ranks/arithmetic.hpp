#pragma once

#include <string>
#include <vector>

#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// Something besides the program and the data that the last bits of a result depend on.
struct ArithmeticTrait {
  std::string value;   ///< Completes "rank 0 has ...".
  const char* remedy;  ///< For ranks that differ in it.
};

/// Those of the calling thread. One strategy has the same list of them on every machine.
std::vector<ArithmeticTrait> arithmetic_traits(Strategy strategy, const Options& options);

}  // namespace vecfuse::api
