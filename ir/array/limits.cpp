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

void SizeLimiter::add_position(std::string_view description) {
  constexpr std::size_t kLongestUsual = 56;
  if (description.size() > kLongestUsual) size_bytes_ += description.size();
}

void SizeLimiter::check(const ir::Signature& signature, std::size_t nodes, std::size_t outputs) {
  if (nodes > kMostNodes) refuse(fmt::format("the limit is {} nodes", kMostNodes));
  if (signature.inputs.size() + outputs > kMostInputsAndOutputs)
    refuse(fmt::format("the limit is {} inputs and outputs", kMostInputsAndOutputs));
  if (signature.size_names.size() > kMostSizeNames) refuse(fmt::format("the limit is {} size names", kMostSizeNames));
  for (; sizes_seen_ < signature.sizes.count(); ++sizes_seen_) {
    for (const Size::Term& term : signature.sizes[static_cast<ir::SizeId>(sizes_seen_)].terms())
      size_bytes_ += sizeof term + term.first.size();
  }
  for (; requirements_seen_ < signature.requirements.size(); ++requirements_seen_)
    size_bytes_ += signature.requirements[requirements_seen_].failure.size();
  if (size_bytes_ > kMostSizeBytes)
    refuse(fmt::format("its sizes and positions, written out, pass the limit of {} MiB", kMostSizeBytes >> 20));
}

}  // namespace vecfuse::array
