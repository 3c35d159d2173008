#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "ir/array/host.hpp"
#include "os/fork_guard.hpp"

namespace vecfuse::array {
namespace {

using Functions = std::map<std::string, std::shared_ptr<const ir::RegisteredFunction>, std::less<>>;

constinit std::mutex mutex;
/// Null until one is registered, so that other hosts take no lock. It is never freed: the host's own globals may use it
/// at exit, and its functions may belong to code that is gone by then.
constinit std::atomic<Functions*> registry = nullptr;

}  // namespace

std::shared_ptr<const ir::RegisteredFunction> find_host_function(std::string_view name) {
  const Functions* functions = registry;
  if (functions == nullptr) return nullptr;
  const os::ForkSafeLock lock(mutex);
  const auto found = functions->find(name);
  return found == functions->end() ? nullptr : found->second;
}

// The caller drops the old one, since its destructor is the host's code and must not run under the lock.
std::shared_ptr<const ir::RegisteredFunction> exchange_host_function(
    std::string_view name, std::shared_ptr<const ir::RegisteredFunction> function) {
  const os::ForkSafeLock lock(mutex);
  if (registry == nullptr) registry = new Functions;
  Functions& functions = *registry;
  const auto entry = functions.try_emplace(std::string(name)).first;
  std::swap(entry->second, function);
  if (!entry->second) functions.erase(entry);
  return function;
}

std::vector<std::string> host_function_names() {
  const Functions* functions = registry;
  if (functions == nullptr) return {};
  const os::ForkSafeLock lock(mutex);
  std::vector<std::string> names;
  for (const auto& [name, function] : *functions) names.push_back(name);
  return names;
}

}  // namespace vecfuse::array
