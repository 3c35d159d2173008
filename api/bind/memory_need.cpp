#include <fmt/format.h>

#include "api/bind/bind.hpp"
#include "os/memory.hpp"

namespace vecfuse::api {

void require_memory(const ir::Plan& plan, const SizeValues& sizes) {
  const Size* largest = &plan.program.dimension;
  std::int64_t most = ir::evaluate(*largest, sizes);
  auto elements = static_cast<double>(most);
  for (const ir::Buffer& buffer : plan.buffers) {
    if (buffer.space != ir::Buffer::Space::Result && buffer.space != ir::Buffer::Space::Scratch) continue;
    const Size& size = plan.program.sizes[buffer.size];
    const std::int64_t length = ir::evaluate(size, sizes);
    elements += static_cast<double>(length);
    if (length <= most) continue;
    most = length;
    largest = &size;
  }
  os::require_memory(elements * sizeof(double), [&] {
    return fmt::format("with vectors of size {}{}, the program",
                       largest->is_constant() ? "" : largest->to_string() + " = ", most);
  });
}

}  // namespace vecfuse::api
