#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "ir/array/limits.hpp"
#include "ir/vector/program.hpp"
#include "vecfuse/value.hpp"

namespace vecfuse::ir {

/// The calls that a Builder's user made, in order. Folding and the densities leave nodes that have no spelling in the
/// text form, so a program is printed from this instead.
struct Transcript {
  /// A value as it was passed on. Calls that are written alike share one node, so the node cannot say whose it is.
  struct Use {
    NodeId node;
    std::uint32_t giver;  ///< The call that returned it, from 1. An input or a literal has 0.
  };

  struct Call {
    std::string form;  ///< As in program text, with `{}` for each argument.
    std::vector<Use> arguments;
    NodeId result;
    /// How the result's elements depend on the arguments', which folding may hide. Any op that reads element by
    /// element may stand as Copy, and any reduction as Sum.
    Op reads_like;
    SizeId offset;  ///< Of a slice.
    std::uint32_t line;
    std::uint32_t column;
  };

  std::vector<Call> calls;
  std::vector<Use> outputs;
  bool paused = false;
  SizeLimiter growth{};
};

/// A public function's entry in the transcript, if its graph keeps one. What the function calls in turn gets none.
class Transcribed {
 public:
  /// The call's nodes get `exactness`, but only if it is the user's own: a density's branches agree where they meet.
  Transcribed(std::string form, std::span<const Value> arguments, Graph* graph = nullptr,
              Exactness exactness = Exactness::Free);
  Transcribed(std::string form, std::initializer_list<Value> arguments, Exactness exactness = Exactness::Free)
      : Transcribed(std::move(form), std::span(arguments), nullptr, exactness) {}
  Transcribed(const Transcribed&) = delete;
  Transcribed& operator=(const Transcribed&) = delete;
  ~Transcribed();

  bool is_users_own() const { return graph_ != nullptr; }

  /// Throws Error if the program has now passed a limit.
  Value gives(Value result, Op reads_like = Op::Copy, const Size& offset = 0);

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
