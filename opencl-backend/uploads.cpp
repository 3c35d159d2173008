#include "opencl-backend/uploads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "vecfuse/error.hpp"

namespace vecfuse::opencl {
namespace {

using Content = PackedBuffer::Content;

/// Positions and pieces are 32-bit. There can be a few more pieces than rows and segments, hence the margin.
constexpr std::int64_t kMostSorted = std::int64_t{std::numeric_limits<cl_int>::max()} / 16 * 15;

template <class T>
std::span<const T> elements(const ir::Block& block) {
  return {block.data<T>(), block.bytes() / sizeof(T)};
}

std::string describe(const ir::Input& input) {
  return input.role == ir::Input::Role::Derived ? "a vector computed from the data"
                                                : fmt::format("input '{}'", input.name);
}

/// Where each segment starts once the rows are sorted by the index, and then the end.
std::vector<cl_int> segment_starts(const ir::Input& input, const ir::Block& block, const ir::Binding& binding) {
  const auto index = elements<ir::BoundIndex>(block);
  const std::int64_t segments = binding.sizes[input.extent];
  if (std::ssize(index) + segments > kMostSorted) {
    throw Error(
        Error::Kind::Unavailable,
        fmt::format("index '{}' has {} rows into {} elements, but opencl can scatter by at most {} of both together",
                    input.name, index.size(), segments, kMostSorted));
  }
  std::vector<cl_int> starts(segments + 1);
  for (const ir::BoundIndex segment : index) ++starts[segment + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

/// Cuts the segments into pieces of bounded length, and the sums of those again, until each segment is one piece. So
/// the work is spread evenly however the rows are.
Packed upload_pieces(const Context& context, const std::vector<cl_int>& starts, std::string_view what) {
  const auto longest = static_cast<cl_int>(context.style().run());
  std::vector<Piece> open;
  for (cl_int k = 0; k + 1 < std::ssize(starts); ++k) open.push_back({starts[k], starts[k + 1] - starts[k], 1, k});

  std::vector<Piece> pieces;
  std::vector<std::int64_t> rounds{0};
  while (!open.empty()) {
    std::vector<Piece> next;
    for (const Piece& whole : open) {
      if (whole.count <= longest) {
        pieces.push_back(whole);
        continue;
      }
      const auto parts = static_cast<cl_int>(divide_up(whole.count, longest));
      next.push_back({static_cast<cl_int>(pieces.size()), parts, 1, whole.segment});
      for (cl_int k = 0; k < parts; ++k) {
        const Piece run{whole.first + k * longest, std::min(longest, whole.count - k * longest), 1, Piece::kUnfinished};
        const Piece comb{whole.first + k, static_cast<cl_int>(divide_up(whole.count - k, parts)), parts,
                         Piece::kUnfinished};
        pieces.push_back(context.style().contiguous ? run : comb);
      }
    }
    rounds.push_back(std::ssize(pieces));
    open = std::move(next);
  }
  constexpr std::int64_t kFields = sizeof(Piece) / sizeof(cl_int);
  return {context.allocate(Type::Int, std::ssize(pieces) * kFields, what, pieces.data()), std::move(rounds)};
}

/// `fill(k, to)` writes the array that comes of block k, which has as many elements as that has of From.
template <class From, class To>
Packed pack(const Context& context, Type type, const Blocks& blocks, std::string_view what, auto fill) {
  std::vector<std::int64_t> starts;
  std::int64_t end = 0;
  for (const auto& block : blocks) {
    starts.push_back(aligned(end));
    end = starts.back() + std::ssize(elements<From>(*block));
  }
  starts.push_back(end);
  context.require_room(type, end, what);
  std::vector<To> packed(end);
  for (std::size_t k = 0; k < blocks.size(); ++k) fill(k, packed.data() + starts[k]);
  return {context.allocate(type, end, what, packed.data()), std::move(starts)};
}

template <class From, class To>
Packed upload_copies(const Context& context, Type type, const Blocks& blocks, std::string_view what) {
  if (std::is_same_v<From, To> && blocks.size() == 1) {
    const auto only = elements<From>(*blocks.front());
    return {context.allocate(type, std::ssize(only), what, only.data()), {0, std::ssize(only)}};
  }
  return pack<From, To>(context, type, blocks, what, [&](std::size_t k, To* to) {
    std::ranges::transform(elements<From>(*blocks[k]), to, [](From x) { return static_cast<To>(x); });
  });
}

}  // namespace

std::shared_ptr<const Packed> Uploads::find(int kind, Blocks blocks,
                                            const std::function<Packed(const Blocks&)>& upload) {
  Key key{kind, {}};
  for (const auto& block : blocks) key.second.push_back(block.get());
  const std::scoped_lock lock(mutex_);
  std::erase_if(alive_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Upload> found = alive_[key].lock();
  if (!found) {
    Packed packed = upload(blocks);
    alive_[key] = found = std::make_shared<const Upload>(Upload{std::move(packed), std::move(blocks)});
  }
  return found;
}

std::shared_ptr<const Packed> Uploads::packed_buffer(const PackedBuffer& packed_buffer, const ir::Program& program,
                                                     const ir::Binding& binding) {
  Blocks members;
  for (const std::uint32_t input : packed_buffer.members) members.push_back(binding.inputs[input]);
  std::string what = describe(program.inputs[packed_buffer.members.front()]);
  if (members.size() > 1) what += fmt::format(", packed with {} more,", members.size() - 1);

  return find(static_cast<int>(packed_buffer.content), std::move(members), [&](const Blocks& blocks) {
    if (packed_buffer.content == Content::Indices)
      return upload_copies<ir::BoundIndex, cl_int>(context_, Type::Int, blocks, what);
    if (packed_buffer.content == Content::Positions) {
      return pack<ir::BoundIndex, cl_int>(context_, Type::Int, blocks, what, [&](std::size_t k, cl_int* to) {
        std::vector<cl_int> next = segment_starts(program.inputs[packed_buffer.members[k]], *blocks[k], binding);
        for (const ir::BoundIndex segment : elements<ir::BoundIndex>(*blocks[k])) *to++ = next[segment]++;
      });
    }
    return context_.style().precision == Precision::F64
               ? upload_copies<double, cl_double>(context_, Type::Real, blocks, what)
               : upload_copies<double, cl_float>(context_, Type::Real, blocks, what);
  });
}

std::shared_ptr<const Packed> Uploads::pieces(std::size_t input, const ir::Program& program,
                                              const ir::Binding& binding) {
  constexpr int kPieces = -1;  // No Content.
  return find(kPieces, {binding.inputs[input]}, [&](const Blocks& blocks) {
    const ir::Input& index = program.inputs[input];
    return upload_pieces(context_, segment_starts(index, *blocks.front(), binding), "sorting by " + describe(index));
  });
}

}  // namespace vecfuse::opencl
