#include "bench/chain/hand_variants.hpp"

#include <algorithm>
#include <utility>

#include "bench/chain/hand_kernels.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench::hand {
namespace {

/// Rows are summed in blocks, or a long sum's rounding would fail the cross-check.
constexpr std::size_t kSummedBlock = 8192;
/// A long chain's accumulators stay in L1, and its streams are still long enough for the hardware to prefetch.
constexpr std::size_t kTileRows = 1024;
/// Streaming stores can only win where the gradient would not stay in a core's cache.
constexpr std::size_t kMinStreamedBytes = std::size_t{2} << 20;

struct KernelConfig {
  const KernelSet* kernels;
  std::size_t block;
  bool streaming = false;
};

/// Takes a block of rows at a time through the segments of the chain.
class Driver {
 public:
  Driver(Shape shape, Mode mode, bool floor, KernelConfig config)
      : shape_(shape),
        mode_(mode),
        floor_(floor),
        config_(config),
        inner_segments_(shape.ops <= kMaxUnrolledOps ? 0 : (shape.ops - 1) / kInnerSegmentOps),
        tile_size_((std::min(shape.n, config.block) / 8 + 2) * 8) {
    // The gradient keeps the accumulator after each inner segment. Otherwise two tiles take turns for each quantity.
    if (inner_segments_ > 0 && !floor) tiles_.resize(tile_size_ * (mode == Mode::Gradient ? 2 + inner_segments_ : 4));
  }

  std::size_t scratch_bytes() const { return tiles_.size() * sizeof(double); }

  Result operator()(const CallArguments& call) {
    Result result;
    for (std::size_t row = 0; row < shape_.n;) {
      // The last block takes in a remainder that would not fill a vector.
      const std::size_t left = shape_.n - row;
      const std::size_t rows = left < config_.block + config_.kernels->lanes ? left : config_.block;
      const Sums sums = floor_ ? move_block(call, row, rows) : compute_block(call, row, rows);
      result.value += sums.value;
      result.slope += sums.tangent;
      row += rows;
    }
    return result;
  }

 private:
  Kernel pick(const ModeKernels& kernels) const {
    if (mode_ == Mode::Gradient) return config_.streaming ? kernels.streaming_gradient : kernels.gradient;
    return mode_ == Mode::Jvp ? kernels.jvp : kernels.value;
  }

  /// A segment that starts from input `first`, and whose operands are the inputs after it.
  Segment segment_from_input(const CallArguments& call, std::size_t first, std::size_t row, std::size_t rows) const {
    const std::size_t start = first * shape_.n + row;
    return {.rows = rows,
            .stride = shape_.n,
            .x = &call.x[start + shape_.n],
            .direction = &call.direction[start + shape_.n],
            .gradient = &call.out[start + shape_.n],
            .start = &call.x[start],
            .start_tangent = &call.direction[start],
            .start_adjoint = &call.out[start]};
  }

  double* derivative_after(std::size_t segment) { return &tiles_[segment % 2 * tile_size_]; }
  double* value_after(std::size_t segment) {
    return &tiles_[(2 + (mode_ == Mode::Gradient ? segment : segment % 2)) * tile_size_];
  }

  Segment segment_of_chain(const CallArguments& call, std::size_t index, std::size_t row, std::size_t rows) {
    Segment segment = segment_from_input(call, index * kInnerSegmentOps, row, rows);
    if (index > 0) {
      segment.start = value_after(index - 1);
      segment.start_tangent = segment.start_adjoint = derivative_after(index - 1);
    }
    if (index < inner_segments_) {
      segment.end = value_after(index);
      segment.end_adjoint = segment.end_tangent = derivative_after(index);
    }
    return segment;
  }

  Sums compute_block(const CallArguments& call, std::size_t row, std::size_t rows) {
    const ModeKernels& inner = config_.kernels->inner_segment;
    const Kernel forward = mode_ == Mode::Jvp ? inner.jvp : inner.value;
    for (std::size_t index = 0; index < inner_segments_; ++index) forward(segment_of_chain(call, index, row, rows));
    const Kernel last = pick(config_.kernels->last_segment[shape_.ops - inner_segments_ * kInnerSegmentOps - 1]);
    const Sums sums = last(segment_of_chain(call, inner_segments_, row, rows));
    if (mode_ == Mode::Gradient) {
      for (std::size_t index = inner_segments_; index-- > 0;) inner.gradient(segment_of_chain(call, index, row, rows));
    }
    return sums;
  }

  /// Touches each input once, as many at a time as a segment does.
  Sums move_block(const CallArguments& call, std::size_t row, std::size_t rows) const {
    Sums total{};
    for (std::size_t index = 0; index <= inner_segments_; ++index) {
      const std::size_t first = index * kInnerSegmentOps;
      const std::size_t operands = index < inner_segments_ ? kInnerSegmentOps - 1 : shape_.ops - first;
      const Sums sums = pick(config_.kernels->floor[operands - 1])(segment_from_input(call, first, row, rows));
      total.value += sums.value;
      total.tangent += sums.tangent;
    }
    return total;
  }

  Shape shape_;
  Mode mode_;
  bool floor_;
  KernelConfig config_;
  std::size_t inner_segments_;
  std::size_t tile_size_;  ///< Whole cache lines, with room for the last block's remainder.
  Buffer tiles_;
};

/// The two widest sets that this CPU runs and that `n` rows fill: the widest is not always the faster.
std::vector<const KernelSet*> vector_kernels(std::size_t n) {
  std::vector<const KernelSet*> sets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) sets.push_back(&avx512_kernels);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&avx2_kernels);
#endif
  sets.push_back(&baseline_kernels);
  std::erase_if(sets, [n](const KernelSet* set) { return set->lanes > n; });
  if (sets.empty()) sets.push_back(&scalar_kernels);
  sets.resize(std::min<std::size_t>(sets.size(), 2));
  return sets;
}

std::vector<KernelConfig> configs(const KernelSet* kernels, Mode mode, Shape shape) {
  if (shape.ops > kMaxUnrolledOps) return {{kernels, kTileRows}};
  std::vector<KernelConfig> found{{kernels, kSummedBlock}};
  if (mode == Mode::Gradient && kernels->last_segment[0].streaming_gradient != nullptr &&
      shape.n % kernels->lanes == 0 && shape.dimension() * sizeof(double) >= kMinStreamedBytes) {
    found.push_back({kernels, kSummedBlock, true});
  }
  return found;
}

}  // namespace

std::vector<Implementation> variants(const std::string& row, Mode mode, Shape shape) {
  const bool floor = row == kFloorRow;
  std::vector<Implementation> found;
  for (const KernelSet* kernels : row == kHandScalarRow ? std::vector{&scalar_kernels} : vector_kernels(shape.n)) {
    for (const KernelConfig& config : configs(kernels, mode, shape)) {
      if (config.streaming && row == kHandCachedRow) continue;
      Driver driver(shape, mode, floor, config);
      const RowInfo entry{.name = row,
                          .mode = mode,
                          .variant = std::string(kernels->name) + (config.streaming ? ", streaming stores" : ""),
                          .scratch_bytes = driver.scratch_bytes(),
                          .has_results = !floor};
      found.push_back({entry, std::move(driver)});
    }
  }
  return found;
}

}  // namespace vecfuse::bench::hand
