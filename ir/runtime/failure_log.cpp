#include "ir/runtime/failure_log.hpp"

#include <algorithm>
#include <utility>

namespace vecfuse::ir {

FailureLog::FailureLog() : outer_(std::exchange(current(), this)) {}
FailureLog::~FailureLog() { current() = outer_; }

FailureLog*& FailureLog::current() {
  thread_local FailureLog* log = nullptr;
  return log;
}

void FailureLog::add(Entry entry) {
  constexpr std::size_t kMostEntries = 100;
  if (entries_.size() < kMostEntries && std::ranges::count(entries_, entry) == 0) entries_.push_back(std::move(entry));
}

}  // namespace vecfuse::ir
