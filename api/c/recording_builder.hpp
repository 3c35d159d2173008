#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/c/boundary.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/program.hpp"

// What stands behind a vecfuse_builder.
namespace vecfuse::api {

using Nodes = std::vector<vecfuse_node>;
using Values = std::vector<Value>;

Nodes nodes_of(std::size_t count, const vecfuse_node* nodes, const char* name);

/// A builder, and its values as C numbers them.
struct Numbered {
  Builder builder;
  Values values{};

  Value operator[](vecfuse_node node) const;
  Values operator[](const Nodes& nodes) const;
  Nodes keep(const Values& more);
  /// Grows with whatever is added to the graph.
  std::size_t extent() const;
};

/// One call of the C interface, with its own copy of the arguments.
using Step = std::function<std::optional<Value>(Numbered&)>;

/// The function of a scan or an ode: its results, from its arguments.
using Body = std::function<Values(const Values&)>;
/// Makes a scan or an ode, and gives its results.
using Recurrence = std::function<Values(const Numbered&, const Body&)>;

/// A step that fails may have left sizes and conditions that the data would then have to meet. Making the graph again
/// after such a failure is cheaper than keeping a copy before each step.
class RecordingBuilder {
 public:
  explicit RecordingBuilder(std::string source) : state_{Builder(std::move(source))} {}

  const Numbered& state() const { return state_; }
  Program build() const;

  void run(Step step);
  /// `write_body` runs steps of its own, which become one step with the recurrence.
  Nodes run(Recurrence recurrence, const std::function<Nodes(const Nodes&)>& write_body);

  /// Starts the message of an Error from `work` with the current label.
  void with_label(const std::function<void()>& work) const;

 private:
  /// Makes the graph again if a step has failed. That waits until no body is open, since its caller holds the graph.
  void repair();

  Numbered state_;
  std::vector<Step> steps_;
  int open_bodies_ = 0;
  bool is_spoilt_ = false;
};

}  // namespace vecfuse::api

// NOLINTNEXTLINE(readability-identifier-naming): vecfuse.h names it.
struct vecfuse_builder : vecfuse::api::RecordingBuilder {
  using RecordingBuilder::RecordingBuilder;
};
