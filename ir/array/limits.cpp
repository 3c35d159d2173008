#include "ir/array/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "vecfuse/error.hpp"

namespace vecfuse::ir {
namespace {

constexpr std::size_t kMostInputsAndOutputs = 100'000;
constexpr std::size_t kMostSizeBytes = std::size_t{64} << 20;

[[noreturn]] void fail(const std::string& cause) {
  throw Error(Error::Kind::Program, "the program is too large: " + cause);
}

}  // namespace

void SizeLimiter::add_call(std::string_view form) {
  constexpr std::size_t kLongestWithoutSizes = 40;
  ++calls_;
  if (form.size() > kLongestWithoutSizes) size_bytes_ += form.size();
}

void SizeLimiter::check(const Program& program) {
  if (std::max(calls_, program.nodes.size()) > kMostNodes) fail(fmt::format("the limit is {} nodes", kMostNodes));
  if (program.inputs.size() + program.outputs.size() > kMostInputsAndOutputs)
    fail(fmt::format("the limit is {} inputs and outputs", kMostInputsAndOutputs));
  if (program.size_names.size() > kMostSizeNames) fail(fmt::format("the limit is {} size names", kMostSizeNames));
  for (; sizes_seen_ < program.sizes.count(); ++sizes_seen_) {
    for (const Size::Term& term : program.sizes[static_cast<SizeId>(sizes_seen_)].terms())
      size_bytes_ += sizeof term + term.first.size();
  }
  for (; requirements_seen_ < program.requirements.size(); ++requirements_seen_)
    size_bytes_ += program.requirements[requirements_seen_].failure.size();
  if (size_bytes_ > kMostSizeBytes)
    fail(fmt::format("its sizes and positions, written out, pass the limit of {} MiB", kMostSizeBytes >> 20));
}

}  // namespace vecfuse::ir
