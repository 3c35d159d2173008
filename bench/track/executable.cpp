#include "bench/track/executable.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "io/text/cell.hpp"
#include "vecfuse/error.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): POSIX has it in no header.

namespace vecfuse::bench::track {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot start a process");
}

File own(std::FILE* file) {
  check(file != nullptr);
  return File(file);
}

std::string read_rest(const File& file) {
  std::string text;
  std::array<char, 1 << 14> block{};
  while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  return text;
}

std::string read_all(const File& file) {
  check(std::fseek(file.get(), 0, SEEK_SET) == 0);
  return std::string(io::trim(read_rest(file)));
}

/// A pipe leaves nothing behind when a run is interrupted, and every release writes to one.
constexpr int kResultsDescriptor = 3;

struct Outcome {
  int status = 0;  ///< As waitpid gives it.
  std::string out;
  std::string err;
  std::string results;
};

Outcome spawn(std::vector<std::string> words, std::string variable = "") {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  if (!variable.empty()) environment.push_back(variable.data());
  environment.push_back(nullptr);

  const File out = own(std::tmpfile());
  const File err = own(std::tmpfile());
  std::array<int, 2> ends{};
  check(pipe(ends.data()) == 0);
  for (const int end : ends) check(fcntl(end, F_SETFD, FD_CLOEXEC) == 0);
  const File results = own(fdopen(ends[0], "r"));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(out.get()), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(err.get()), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], kResultsDescriptor);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int fault = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (fault != 0) throw std::system_error(fault, std::generic_category(), words[0] + ": cannot run it");

  Outcome outcome{.results = read_rest(results)};
  while (waitpid(child, &outcome.status, 0) < 0) check(errno == EINTR);
  outcome.out = read_all(out);
  outcome.err = read_all(err);
  return outcome;
}

}  // namespace

void require_fusebench(const std::string& program) {
  const Outcome outcome = spawn({program, "--version"});
  if (outcome.status == 0 && outcome.out.starts_with("fusebench ")) return;
  // POSIX lets posix_spawn report a failed exec in this way too.
  if (WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) == 127 && outcome.err.empty())
    throw Error(Error::Kind::Usage, program + ": cannot run it");
  throw Error(Error::Kind::Usage, fmt::format("{}: not a working fusebench: to --version it says '{}'", program,
                                              io::excerpt(outcome.err.empty() ? outcome.out : outcome.err, 200)));
}

std::string run_job(const std::string& program, const Job& job, const std::string& prefix) {
  std::vector<std::string> words{program};
  words.insert(words.end(), job.arguments.begin(), job.arguments.end());
  words.insert(words.end(), {"--json", fmt::format("/dev/fd/{}", kResultsDescriptor)});
  Outcome outcome = spawn(std::move(words));
  if (outcome.status == 0) return std::move(outcome.results);

  const std::string where = fmt::format("{}{}: ", prefix, job.origin);
  constexpr std::string_view kOwnName = "fusebench: ";
  for (std::size_t at = 0; (at = outcome.err.find(kOwnName, at)) != std::string::npos;) {
    outcome.err.erase(at, kOwnName.size());
  }
  if (WIFSIGNALED(outcome.status)) {
    throw std::runtime_error(
        fmt::format("{}it crashed ({}) {}", where, strsignal(WTERMSIG(outcome.status)), outcome.err));
  }
  switch (const int status = WEXITSTATUS(outcome.status)) {
    case 1: throw FailedCheck(where + outcome.err);
    case 2: throw Error(Error::Kind::Usage, where + outcome.err);
    case 3: throw Error(Error::Kind::Unavailable, where + outcome.err);
    default: throw std::runtime_error(fmt::format("{}it ended with status {} {}", where, status, outcome.err));
  }
}

std::string library_of(const std::string& program) {
  // The dynamic loader then lists what it would load, as it does for ldd.
  const std::string list = spawn({program, "--version"}, "LD_TRACE_LOADED_OBJECTS=1").out;
  const std::size_t begin = list.find("=> ", list.find("libvecfuse"));
  if (begin == std::string::npos) return "";
  std::error_code ignored;
  return std::filesystem::canonical(list.substr(begin + 3, list.find(" (0x", begin) - begin - 3), ignored).string();
}

}  // namespace vecfuse::bench::track
