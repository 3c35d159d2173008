#include <unistd.h>

#include <iostream>
#include <new>

#include "bench/models/workloads.hpp"
#include "bench/run.hpp"
#include "bench/track/commands.hpp"
#include "vecfuse/error.hpp"

namespace {

enum ExitStatus { Done = 0, CheckFailed = 1, BadInput = 2, CannotRunHere = 3, Inconclusive = 4 };

int fail(ExitStatus status, const char* cause) {
  std::cerr << "fusebench: " << cause << '\n';
  return status;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace vecfuse::bench;
  const Console console{std::cout, std::cerr, isatty(STDERR_FILENO) == 1};
  if (argc > 1 && track::is_command(argv[1])) {
    const std::optional<track::Request> request = track::parse_request(argc, argv);
    return !request || track::carry_out(*request, console) ? Done : CheckFailed;
  }
  const std::optional<Settings> settings = parse_arguments(argc, argv, workload_names());
  if (!settings) return Done;
  const Checks checks = run(schedule(*settings), *settings, console);
  if (checks == Checks::Failed) return CheckFailed;
  // Timings are worth having either way.
  return checks == Checks::Inconclusive && settings->check_only ? Inconclusive : Done;
} catch (const vecfuse::Error& error) {
  using Kind = vecfuse::Error::Kind;
  const bool cannot_run = error.kind() == Kind::Unavailable || error.kind() == Kind::Device;
  return fail(cannot_run ? CannotRunHere : BadInput, error.what());
} catch (const std::runtime_error& error) {
  return fail(BadInput, error.what());
} catch (const std::bad_alloc&) {
  return fail(BadInput, "this size does not fit in memory");
}
