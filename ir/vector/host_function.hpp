#pragma once

#include <string>

#include "ir/vector/program.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/host.hpp"

namespace vecfuse::ir {

struct RegisteredFunction {
  std::string name;
  HostFunction rules;
};

/// A mode needs a derivative that the host has not given.
struct MissingRule : Error {
  explicit MissingRule(const std::string& message) : Error(Kind::Program, message) {}
};

bool calls_host(const Program& program);

/// Throws MissingRule. Differentiation itself does not, since it makes derivatives that turn out to be dead.
void require_host_rules(const Program& program);

}  // namespace vecfuse::ir
