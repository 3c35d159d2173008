// The C interface: scans and differential equations, whose functions are callbacks on the builder.

#include "vecfuse/recurrences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "api/c/recording_builder.hpp"
#include "io/text/errors.hpp"

using namespace vecfuse;
using api::Nodes;
using api::required;
using api::Values;

namespace {

/// Throws what `callback(message)` reports. That may be the failure of one of its own calls of the builder.
void call_back(std::string_view what, const std::function<vecfuse_status(char**)>& callback) {
  char* message = nullptr;
  const vecfuse_status status = callback(&message);
  const std::unique_ptr<char, decltype(&vecfuse_message_free)> owner(message, vecfuse_message_free);
  if (status == VECFUSE_OK) return;
  if (message == nullptr) throw Error(Error::Kind::Host, fmt::format("{} failed with status {}", what, status));
  if (status == VECFUSE_ERROR_MEMORY) throw std::bad_alloc();
  if (status == VECFUSE_ERROR_PROGRAM) throw Error(Error::Kind::Program, message);
  throw Error(status == VECFUSE_ERROR_USAGE ? Error::Kind::Usage : Error::Kind::Host, message);
}

/// The body of a C function that writes the nodes that `make` returns.
vecfuse_status add_nodes(vecfuse_builder* builder, std::size_t count, vecfuse_node* nodes, const char* name,
                         char** message, const std::function<Nodes()>& make) {
  return api::guarded(message, [&] {
    const std::span results = api::required_array(nodes, count, name);
    try {
      required(builder, "builder")->with_label([&] { std::ranges::copy(make(), results.begin()); });
    } catch (...) {
      std::ranges::fill(results, 0);  // Not earlier, since they may be among the arguments.
      throw;
    }
  });
}

}  // namespace

vecfuse_status vecfuse_builder_scan(vecfuse_builder* builder, vecfuse_step step, void* context, size_t state_count,
                                    const vecfuse_node* initial, size_t sequence_count, const vecfuse_node* sequences,
                                    int axis, size_t result_count, vecfuse_node* histories, char** message) {
  return add_nodes(builder, result_count, histories, "histories", message, [&] {
    required(step, "step");
    if (sequence_count == 0) throw usage_error("a scan needs a sequence to go through");
    const auto recurrence = [axis, starts = api::nodes_of(state_count, initial, "initial"),
                             wholes = api::nodes_of(sequence_count, sequences, "sequences")](const api::Numbered& state,
                                                                                             const api::Body& body) {
      const auto joined = [&](Values arguments, const Values& rows) {
        arguments.insert(arguments.end(), rows.begin(), rows.end());
        return body(arguments);
      };
      return scan(joined, state[starts], state[wholes], axis);
    };
    return builder->run(recurrence, [&](const Nodes& arguments) {
      Nodes results(result_count);
      call_back("the step of the scan", [&](char** cause) {
        return step(context, builder, arguments.data(), arguments.data() + state_count, results.data(), cause);
      });
      if (const auto unset = std::ranges::find(results, 0U); unset != results.end())
        throw usage_error("the step of the scan has not set results[{}]", unset - results.begin());
      return results;
    });
  });
}

vecfuse_status vecfuse_builder_ode(vecfuse_builder* builder, vecfuse_rate rate, void* context, vecfuse_node y0,
                                   vecfuse_node t0, vecfuse_node times, const vecfuse_ode_options* options,
                                   vecfuse_node* node, char** message) {
  return add_nodes(builder, 1, node, "node", message, [&] {
    required(rate, "rate");
    OdeOptions chosen;
    if (options != nullptr && options->rtol != 0) chosen.rtol = options->rtol;
    if (options != nullptr && options->atol != 0) chosen.atol = options->atol;
    if (options != nullptr && options->max_steps != 0) chosen.max_steps = options->max_steps;
    const auto recurrence = [=](const api::Numbered& state, const api::Body& body) {
      return Values{ode([&](Value t, Value y) { return body({t, y})[0]; }, state[y0], state[t0], state[times], chosen)};
    };
    return builder->run(recurrence, [&](const Nodes& arguments) {
      vecfuse_node result = 0;
      call_back("the rate of the ode",
                [&](char** cause) { return rate(context, builder, arguments[0], arguments[1], &result, cause); });
      if (result == 0) throw usage_error("the rate of the ode has not set its result");
      return Nodes{result};
    });
  });
}
