#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "ir/plan/backend.hpp"
#include "opencl-backend/codegen/layout.hpp"
#include "opencl-backend/runtime/context.hpp"

namespace vecfuse::opencl {

using Blocks = std::vector<std::shared_ptr<const ir::Block>>;

/// Arrays in one buffer on the device.
struct Packed {
  Memory memory;
  std::vector<std::int64_t> starts;  ///< Of each array, and then the end.
};

/// What one work-item adds up of a segment: `count` terms, `stride` apart. The sum goes to the segment's element of
/// the result if it is the whole, and else is a term for the next round, under this piece's own number.
struct Piece {
  static constexpr cl_int kUnfinished = -1;

  cl_int first;
  cl_int count;
  cl_int stride;
  cl_int segment;
};

/// Puts bound data on the device, once for all who hold on to it. Threads share it.
class Uploads {
 public:
  explicit Uploads(const Context& context) : context_(context) {}

  /// The arrays of a packed buffer of Reals, Indices or Positions.
  std::shared_ptr<const Packed> packed_buffer(const PackedBuffer& packed_buffer, const ir::Program& program,
                                              const ir::Binding& binding);
  /// The Pieces that add up an index's sorted rows by segment, round by round; `starts` counts in pieces.
  std::shared_ptr<const Packed> pieces(std::size_t input, const ir::Program& program, const ir::Binding& binding);

 private:
  /// Holding the blocks keeps their addresses from being used again while they are a key.
  struct Upload : Packed {
    Blocks blocks;
  };
  using Key = std::pair<int, std::vector<const ir::Block*>>;

  std::shared_ptr<const Packed> find(int kind, Blocks blocks, const std::function<Packed(const Blocks&)>& upload);

  const Context& context_;
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const Upload>> alive_;
};

}  // namespace vecfuse::opencl
