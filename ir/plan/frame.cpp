#include "ir/plan/frame.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace vecfuse::ir {
namespace {

/// In doubles. Whole cache lines, and an odd number of them, so that buffers do not compete for the same cache sets.
std::size_t scratch_length(const Buffer& buffer, const Binding& binding) {
  constexpr std::size_t kLine = Block::kLineDoubles;
  if (buffer.space != Buffer::Space::Scratch) return 0;
  return ((static_cast<std::size_t>(binding.sizes[buffer.size]) + kLine - 1) / kLine | 1) * kLine;
}

std::size_t scratch_length(const Plan& plan, const Binding& binding) {
  std::size_t total = 0;
  for (const Buffer& buffer : plan.buffers) {
    if (__builtin_add_overflow(total, scratch_length(buffer, binding), &total)) throw std::bad_alloc();
  }
  return total;
}

/// They spare a pass over large data most of its misses in the TLB. It is only advice, so a refusal is no error.
void ask_for_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace

Block::Block(std::size_t count, std::size_t element_bytes) : allocation_(nullptr, std::free) {
  std::size_t room = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes_) ||
      __builtin_add_overflow(bytes_, kPadding + kAlignment, &room)) {
    throw std::bad_alloc();
  }
  // calloc leaves a large block's pages untouched until they are used.
  allocation_.reset(std::calloc(room, 1));
  start_ = allocation_.get();
  if (start_ == nullptr) throw std::bad_alloc();
  std::align(kAlignment, bytes_ + kPadding, start_, room);
  ask_for_huge_pages(start_, bytes_);
}

Binding bind_sizes(const Signature& signature, const SizeValues& values, Inputs inputs) {
  Binding binding{.inputs = std::move(inputs), .size_values = values};
  for (SizeId id = 0; id < signature.sizes.count(); ++id)
    binding.sizes.push_back(evaluate(signature.sizes[id], values));
  return binding;
}

Frame::Frame(const Plan& plan, const Binding& binding) : scratch_(scratch_length(plan, binding)) {
  double* next = scratch_.data();
  for (const Buffer& buffer : plan.buffers) {
    buffers_.push_back(buffer.space == Buffer::Space::Bound ? binding.inputs[buffer.index]->data() : next);
    next += scratch_length(buffer, binding);
  }
}

}  // namespace vecfuse::ir
