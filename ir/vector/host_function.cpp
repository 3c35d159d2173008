#include "ir/vector/host_function.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

using Rule = HostCall::Rule;

/// Empty if the host has given it.
std::string_view missing_rule(const HostCall& host) {
  const HostFunction& rules = host.function->rules;
  switch (host.rule) {
    case Rule::Value: break;
    case Rule::Vjp: return rules.vjp ? "" : "vjp";
    case Rule::Jvp: return rules.jvp ? "" : "jvp";
    case Rule::Hvp:
    case Rule::SecondJvp: return rules.hvp ? "" : "hvp";
  }
  return "";
}

void require_rules(const Program& program, bool is_in_ode) {
  for (const Node& node : program.nodes) {
    if (node.op != Op::External) continue;
    const Routine& routine = routine_of(program, node);
    if (routine.body) require_rules(*routine.body, is_in_ode || std::holds_alternative<Ode>(routine.work));
    const auto* host = std::get_if<HostCall>(&routine.work);
    if (host == nullptr || missing_rule(*host).empty()) continue;
    throw MissingRule(
        fmt::format("{}this derivative needs the {} of host function '{}', which was registered without one{}",
                    place_of(program, node), missing_rule(*host), host->function->name,
                    is_in_ode && host->rule == Rule::Jvp ? "; inside an ode, even a gradient needs it" : ""));
  }
}

}  // namespace

bool calls_host(const Program& program) {
  return std::ranges::any_of(program.nodes, [&](const Node& node) {
    if (node.op != Op::External) return false;
    const Routine& routine = routine_of(program, node);
    return std::holds_alternative<HostCall>(routine.work) || (routine.body && calls_host(*routine.body));
  });
}

void require_host_rules(const Program& program) { require_rules(program, false); }

}  // namespace vecfuse::ir
