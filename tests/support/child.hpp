#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <functional>

namespace vecfuse::test {

/// Whether `holds` gives true in a child process, without a crash or a hang.
inline bool holds_in_child(const std::function<bool()>& holds) {
  const pid_t child = fork();
  if (child == 0) {
    constexpr unsigned kSecondsForAHang = 120;
    for (const int fatal : {SIGABRT, SIGSEGV}) std::signal(fatal, SIG_DFL);  // Or Catch2 would report from here too.
    alarm(kSecondsForAHang);
    try {
      _exit(holds() ? 0 : 1);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
  }
  int status = -1;
  return child != -1 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace vecfuse::test
