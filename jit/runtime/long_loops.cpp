#include "jit/runtime/long_loops.hpp"

#include <algorithm>

#include "ir/math/scalar.hpp"

namespace vecfuse::jit {

LongLoops::LongLoops(const ir::Plan& plan, const Partitions& partitions, Shared shared, std::size_t work_length,
                     int threads)
    : plan_(plan), partitions_(partitions), shared_(shared) {
  if (threads > 1) threads_ = std::make_unique<Workers>(threads);
  if (threads_ && threads_->count() == 1) threads_.reset();

  // One thread joins each block and each part at once, and needs room for only one of either.
  std::size_t vectors = 0;
  std::size_t partials = 0;
  std::int64_t windows = 0;
  for (const auto& [stage, partition] : partitions) {
    vectors = std::max(vectors, partition.vectors.size());
    partials = std::max<std::size_t>(partials, partition.scalars.size() * (threads_ ? partition.blocks : 1));
    for (const Partition::Part& part : partition.parts)
      windows = std::max(windows, (threads_ ? part.offset : 0) + part.length);
  }
  partials_.resize(partials);
  windows_ = std::make_unique<ir::Block>(windows);
  workers_.push_back({shared.work, std::vector<double*>(vectors)});
  for (int worker = 1; threads_ && worker < threads_->count(); ++worker) {
    workers_.push_back({further_work_.emplace_back(work_length).data(), std::vector<double*>(vectors)});
  }
}

std::size_t LongLoops::scratch_bytes() const {
  std::size_t total = windows_->bytes() + (threads_ ? partials_.size() * sizeof(double) : 0);
  for (const ir::Block& work : further_work_) total += work.bytes();
  return total;
}

double* LongLoops::result(ir::NodeId id) const {
  const auto [buffer, offset] = plan_.places[id];
  return static_cast<double*>(shared_.buffers[buffer]) + shared_.sizes[offset];
}

void LongLoops::run(LongLoops* self, std::size_t stage, BlockFunction function, const void* closure, double* scalars) {
  const Loop loop{self->partitions_.at(stage), function, closure, scalars};
  const ir::Program& program = self->plan_.program;
  std::ranges::transform(loop.partition.scalars, scalars, [&](ir::NodeId id) { return ir::identity(program[id].op); });
  for (const ir::NodeId id : loop.partition.vectors)
    std::fill_n(self->result(id), self->shared_.sizes[program[id].size], 0.0);
  if (self->threads_ && loop.partition.parts.size() > 1) {
    self->run_shared(loop);
  } else {
    self->run_alone(loop);
  }
}

void LongLoops::run_alone(const Loop& loop) {
  for (const Partition::Part& part : loop.partition.parts) {
    aim(loop, part, windows_->data(), workers_.front());
    for (std::int64_t block = part.first_block; block < part.end_block; ++block) {
      run_block(loop, block, workers_.front(), partials_.data());
      join_scalars(loop, partials_.data());
    }
    join_windows(loop, part, windows_->data());
  }
}

void LongLoops::run_shared(const Loop& loop) {
  const Partition& partition = loop.partition;
  const auto partial = [&](std::int64_t block) { return partials_.data() + block * partition.scalars.size(); };
  const auto run_part = [&](std::int64_t number, int worker) {
    const Partition::Part& part = partition.parts[number];
    aim(loop, part, windows_->data() + part.offset, workers_[worker]);
    for (std::int64_t block = part.first_block; block < part.end_block; ++block) {
      run_block(loop, block, workers_[worker], partial(block));
    }
  };
  threads_->for_each(std::ssize(partition.parts), std::cref(run_part));
  for (std::int64_t block = 0; block < partition.blocks; ++block) join_scalars(loop, partial(block));
  for (const Partition::Part& part : partition.parts) join_windows(loop, part, windows_->data() + part.offset);
}

void LongLoops::aim(const Loop& loop, const Partition::Part& part, double* windows, Worker& worker) const {
  std::fill_n(windows, part.length, 0.0);
  for (std::size_t k = 0; k < loop.partition.vectors.size(); ++k) {
    if (part.windows.empty()) {
      worker.vectors[k] = result(loop.partition.vectors[k]);
      continue;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): element 0 lies outside the window, where no pointer may be formed.
    worker.vectors[k] = reinterpret_cast<double*>(reinterpret_cast<std::uintptr_t>(windows + part.windows[k].offset) -
                                                  part.windows[k].first * sizeof(double));
  }
}

void LongLoops::run_block(const Loop& loop, std::int64_t block, const Worker& worker, double* partial) const {
  const std::int64_t begin = block * loop.partition.block_rows;
  loop.function(shared_.buffers, shared_.sizes, worker.work, shared_.strips, loop.closure, partial,
                worker.vectors.data(), begin, std::min(begin + loop.partition.block_rows, loop.partition.rows));
}

void LongLoops::join_scalars(const Loop& loop, const double* partial) const {
  for (std::size_t k = 0; k < loop.partition.scalars.size(); ++k) {
    const ir::Op join = ir::join_op(plan_.program[loop.partition.scalars[k]].op);
    loop.scalars[k] = ir::evaluate_scalar(join, loop.scalars[k], partial[k]);
  }
}

void LongLoops::join_windows(const Loop& loop, const Partition::Part& part, const double* windows) const {
  for (std::size_t k = 0; k < part.windows.size(); ++k) {
    const auto [first, length, offset] = part.windows[k];
    double* total = result(loop.partition.vectors[k]) + first;
    std::transform(total, total + length, windows + offset, total, std::plus());
  }
}

}  // namespace vecfuse::jit
