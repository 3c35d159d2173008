#include "ir/array/limits.hpp"

#include <fmt/format.h>

#include "vecfuse/error.hpp"

namespace vecfuse::array {
namespace {

constexpr std::size_t kMostSizeNames = 1'000;
constexpr std::size_t kMostSizeBytes = std::size_t{64} << 20;

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(Error::Kind::Program, "the program is too large: " + cause);
}

}  // namespace

void SizeLimiter::add_call_text(std::size_t bytes) {
  constexpr std::size_t kMostCallBytes = std::size_t{64} << 20;
  call_bytes_ += bytes;
  if (call_bytes_ > kMostCallBytes)
    refuse(fmt::format("its calls of functions, written out, pass the limit of {} MiB", kMostCallBytes >> 20));
}

void SizeLimiter::check(const ir::SizeTable& sizes, std::size_t size_names, std::size_t nodes,
                        std::size_t inputs_and_outputs) {
  if (nodes > kMostNodes) refuse(fmt::format("the limit is {} nodes", kMostNodes));
  if (inputs_and_outputs > kMostInputsAndOutputs)
    refuse(fmt::format("the limit is {} inputs and outputs", kMostInputsAndOutputs));
  if (size_names > kMostSizeNames) refuse(fmt::format("the limit is {} size names", kMostSizeNames));
  for (; sizes_seen_ < sizes.count(); ++sizes_seen_) {
    for (const Size::Term& term : sizes[static_cast<ir::SizeId>(sizes_seen_)].terms())
      size_bytes_ += sizeof term + term.first.size();
  }
  if (size_bytes_ > kMostSizeBytes)
    refuse(fmt::format("its sizes and positions, written out, pass the limit of {} MiB", kMostSizeBytes >> 20));
}

}  // namespace vecfuse::array
