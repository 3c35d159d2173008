#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/plan/plan.hpp"
#include "vecfuse/device.hpp"
#include "vecfuse/ranks.hpp"

// The contract between the API and a strategy: what a back end is given, and what it provides.
namespace vecfuse::ir {

/// Zeroed memory that starts on a cache line, and goes on for at least kPadding bytes past what was asked for.
class Block {
 public:
  static constexpr std::size_t kAlignment = 64;
  static constexpr int kLineDoubles = kAlignment / sizeof(double);
  static constexpr std::size_t kPadding = 256;

  explicit Block(std::size_t count, std::size_t element_bytes = sizeof(double));

  template <class T = double>
  T* data() const {
    return static_cast<T*>(start_);
  }
  std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
  std::unique_ptr<void, void (*)(void*)> allocation_;
  void* start_ = nullptr;
};

/// By input; null for parameters and seeds. Plans share blocks.
using Inputs = std::vector<std::shared_ptr<const Block>>;

/// A bound index counts from 0 and is known to be in range.
using BoundIndex = std::int32_t;

/// A bound matrix lies in panels of this many rows, each panel column by column, the last one filled up with zeros.
/// A vector of rows is then contiguous, and one pass reads memory in order however many columns there are.
inline constexpr std::int64_t kPanelRows = 32;
constexpr std::int64_t matrix_offset(std::int64_t row, std::int64_t column, std::int64_t columns) {
  return (row - row % kPanelRows) * columns + column * kPanelRows + row % kPanelRows;
}

/// A long reduction is cut into at most kMaxBlocks blocks of rows, whose partial results are joined in order. The cut
/// depends on the size alone, so the bits cannot depend on who runs which block.
inline constexpr std::int64_t kMaxBlocks = 256;
inline constexpr std::int64_t kBlockUnit = 16384;
constexpr std::int64_t block_rows(std::int64_t rows) { return (rows / (kMaxBlocks * kBlockUnit) + 1) * kBlockUnit; }

/// One data set, for one plan.
struct Binding {
  std::vector<std::int64_t> sizes;  ///< By SizeId.
  Inputs inputs;
  std::shared_ptr<const void> resident{};  ///< From Code::make_resident.
  const Ranks* ranks = nullptr;            ///< For a plan with rounds.
  SizeValues size_values{};                ///< For the routines.
};

Binding bind_sizes(const Signature& signature, const SizeValues& values, Inputs inputs);

inline std::int64_t element_bytes(const Input& input) {
  return input.role == Input::Role::Index ? sizeof(BoundIndex) : sizeof(double);
}

/// The caller's memory. It has no padding and no particular alignment, and no result overlaps anything else.
struct Call {
  const double* parameters = nullptr;
  const double* seed = nullptr;
  std::span<double* const> results;  ///< For a body, its arguments follow them.
};

/// Code, data and one thread's scratch memory.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual void run(const Call& call) = 0;
  virtual std::size_t scratch_bytes() const = 0;
  virtual DeviceTime device_time() const { return {}; }
};

/// A compiled plan. Threads share it.
class Code {
 public:
  virtual ~Code() = default;
  /// The code's own form of the data, if it needs one, such as a copy on a device. The model keeps it for all runners.
  virtual std::shared_ptr<const void> make_resident(const Binding& /*binding*/) const { return nullptr; }
  /// The plan, the code and the binding outlive the runner.
  virtual std::unique_ptr<Runner> instantiate(const Binding& binding) const = 0;
};

/// What bind must know of a back end to choose a Variant.
struct HostTraits {
  int lanes = 1;
  std::size_t cache_bytes = 0;
};

/// What a back end wants of its plans.
struct Target {
  bool fuse = true;                   ///< Or else one op a stage.
  bool contract = true;               ///< Multiplications go into MulAdd, Dot and their kin.
  bool speculates = true;             ///< Runs on the host, where the C library and a plan's fallback are at hand.
  bool reciprocals = false;           ///< With `speculates`: multiply where a loop would divide by an invariant.
  bool selects_instructions = false;  ///< With `fuse`: takes LogProduct and SelectOrCall.
  int max_vector_bits = 0;            ///< For the routines; 0 for the widest.
  /// If set, code is made to suit the data.
  std::optional<HostTraits> host{};
  /// If set, the size name whose rows are split across ranks.
  std::string split{};
  /// If set, replaces the primitive ops that the back end lacks.
  std::function<Program(const Program&)> legalise{};
  /// If set, is shown the program after each pass.
  std::function<void(std::string_view pass, const Program&)> after_pass{};
};

struct Scan;

class Backend {
 public:
  virtual ~Backend() = default;
  virtual Target target() const = 0;
  /// The back end and the plan outlive the code.
  virtual std::unique_ptr<Code> compile(const Plan& plan) const = 0;
  /// Code that runs all the steps of a scan, of which there is at least one; or null, if its body must be called for
  /// each. It takes the scan's own results and operands, and as its parameters spare memory for all the states.
  virtual std::unique_ptr<Code> compile_scan(const Plan& /*body*/, const Scan& /*scan*/) const { return nullptr; }
};

}  // namespace vecfuse::ir
