#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "ir/plan/plan.hpp"
#include "opencl-backend/codegen/kernel.hpp"

// Where a plan's values lie on the device. Argument space is small, so arrays are packed into a bounded number of
// buffers, and sizes and offsets into one table. Nothing here depends on the data.
namespace vecfuse::opencl {

/// One buffer on the device, and one argument of the kernels that use it.
struct PackedBuffer {
  enum class Content : std::uint8_t {
    Parameters,
    Seed,
    Result,
    Scratch,
    Reals,      ///< Bound vectors, scalars and matrices.
    Indices,    ///< Bound indices.
    Positions,  ///< Where each row goes when an index is sorted.
  };

  Content content;
  Parameter parameter;
  /// Its arrays: for scratch their sizes, for a result its number, and for what is bound the inputs.
  std::vector<std::uint32_t> members;
};

/// Each array in a packed buffer starts at a multiple of this many elements, which is where memory transactions start.
constexpr std::int64_t aligned(std::int64_t count) { return divide_up(count, 32) * 32; }

/// A number that is known once data is bound: the start of a packed buffer's member plus a size, either of which may be
/// absent.
struct Location {
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t packed_buffer = kNone;
  std::uint32_t member = 0;
  ir::SizeId offset = kNone;

  auto operator<=>(const Location&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

/// Hands out places as kernels ask for them, so that only what is used goes to the device.
class DeviceLayout {
 public:
  explicit DeviceLayout(const ir::Plan& plan);

  Location place(ir::NodeId id);
  /// The sorted positions of an index's rows.
  Location positions(ir::NodeId index);
  /// Scratch that lasts for one stage. `k` tells those of that stage apart.
  Location staging(ir::SizeId size, std::size_t k);
  /// Its position in the table.
  std::size_t entry(const Location& location);

  /// Whether any kernel can get the scalar by itself: a constant, a size, or an element that is never overwritten.
  bool is_at_hand(ir::NodeId id) const;
  /// The scalars that pass from one kernel to another lie in one buffer, each in a slot.
  bool has_slot(ir::NodeId id) const { return slots_.contains(id); }
  std::int64_t slot(ir::NodeId id) const { return slots_.at(id); }

  const std::vector<PackedBuffer>& packed_buffers() const { return packed_buffers_; }
  const std::vector<Location>& table() const { return table_; }
  std::int64_t slot_count() const { return std::ssize(slots_); }

 private:
  /// The array that `key` stands for among those of its content, which is added if it is new.
  Location find(PackedBuffer::Content content, std::uint64_t key, std::uint32_t member);

  const ir::Plan& plan_;
  std::vector<PackedBuffer> packed_buffers_;
  std::map<PackedBuffer::Content, std::map<std::uint64_t, Location>> arrays_;
  std::map<std::string, std::uint32_t> packed_buffer_numbers_;
  std::vector<Location> table_;
  std::map<Location, std::size_t> entries_;
  std::map<ir::NodeId, std::int64_t> slots_;
};

/// A loop's reductions to scalars, the sums before the maxima. They have neighbouring slots, in this order.
std::vector<ir::NodeId> totals_of(const ir::Program& program, const ir::Stage& stage);

}  // namespace vecfuse::opencl
