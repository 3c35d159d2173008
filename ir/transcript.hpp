#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "ir/program.hpp"
#include "vecfuse/value.hpp"

namespace vecfuse::ir {

/// The calls that a Builder's user made, in order. Folding and the densities leave nodes that have no spelling in the
/// text form, so a program is printed from this instead.
struct Transcript {
  struct Call {
    std::string form;  ///< As in program text, with `{}` for each argument.
    std::vector<NodeId> arguments;
    NodeId result;
  };

  std::vector<Call> calls;
  bool paused = false;
};

/// A public function's entry in the transcript, if its graph keeps one. What the function calls in turn gets none.
class Transcribed {
 public:
  Transcribed(std::string form, std::span<const Value> arguments, Graph* graph = nullptr);
  Transcribed(std::string form, std::initializer_list<Value> arguments)
      : Transcribed(std::move(form), std::span(arguments)) {}
  Transcribed(const Transcribed&) = delete;
  Transcribed& operator=(const Transcribed&) = delete;
  ~Transcribed();

  Value gives(Value result);

 private:
  Graph* graph_ = nullptr;  ///< Null if there is nothing to record.
  Transcript::Call call_{};
};

/// A program as its author wrote it, dead code included.
struct Written {
  Program program;
  Transcript transcript;
};

}  // namespace vecfuse::ir
