#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "opencl-backend/codegen/kernel.hpp"
#include "opencl-backend/uploads.hpp"

namespace vecfuse::opencl {

/// The kernels that are the same for every plan. Threads share them.
class SharedKernels {
 public:
  explicit SharedKernels(const Context& context) : context_(context) {}

  /// Builds them on the first call.
  const std::vector<Kernel>& get();

 private:
  const Context& context_;
  std::mutex mutex_;
  std::vector<Kernel> kernels_;
};

/// The launches of one call, in order, with the memory that passes between them. Each operation here adds up in an
/// order that depends on sizes and data alone.
class Sequence {
 public:
  Sequence(const Context& context, SharedKernels& shared) : context_(context), shared_(shared) {}

  const std::vector<Launch>& launches() const { return launches_; }
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  Memory allocate(std::int64_t count, std::string_view what);
  void launch(const Kernel& kernel, std::int64_t groups, Arguments arguments);

  /// Where to leave `parts` partial results for each of `count` elements of `to`, for `join`.
  View partials(const View& to, std::int64_t count, std::int64_t parts);
  /// Adds them up for the first `sums` elements, and takes the maximum for the rest.
  void join(const View& partials, const View& to, std::int64_t count, std::int64_t parts, std::int64_t sums);

  /// `from` is in the sorted order of the index that the pieces are of.
  void sum_segments(const View& from, const View& to, const Packed& pieces);
  /// `from @ matrix`
  void sum_columns(const View& from, const View& to, const View& matrix, std::int64_t rows, std::int64_t columns,
                   bool guarded);
  void scan(const View& from, const View& to, std::int64_t rows, bool reverse);

 private:
  const Context& context_;
  SharedKernels& shared_;
  std::vector<Launch> launches_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace vecfuse::opencl
