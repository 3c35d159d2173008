// The command line and the exit status. Each subcommand's work is in a file of its own, which keeps CLI11 in this one.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#include "cli/eval.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::cli {
namespace {

enum class Status { Ran = 0, Internal = 1, BadInput = 2, Unavailable = 3 };

/// Refuses an empty value, as from a shell variable that is not set, which CLI11 would take for an absent flag.
template <typename Target>
CLI::Option* add_text(CLI::App& command, const char* name, const char* kind, Target& target, const char* help) {
  const auto not_empty = [](const std::string& value) {
    return std::string(value.empty() ? "the value is empty" : "");
  };
  return command.add_option(name, target, help)->type_name(kind)->check(not_empty);
}

CLI::App* add_eval(CLI::App& app, EvalArguments& arguments) {
  CLI::App* eval = app.add_subcommand("eval", "Compute a program's outputs and derivatives at one point");
  add_text(*eval, "PROGRAM", "", arguments.program, "The program's text, a .vf file")->required();
  add_text(*eval, "--data", "FILE", arguments.data, "Data, as JSON or CSV; repeat for more files")
      ->allow_extra_args(false);
  add_text(*eval, "--at", "FILE", arguments.at, "The parameters' values, as JSON");
  eval->add_flag("--grad", arguments.gradient, "Also the gradient of the first output");
  add_text(*eval, "--jvp", "FILE", arguments.jvp, "Also every output's derivative along this direction");
  add_text(*eval, "--hvp", "FILE", arguments.hvp, "Also the first output's Hessian times this direction");
  add_text(*eval, "--strategy", "NAME", arguments.strategy,
           "arena, loops, fused, jit or opencl; default: the CPU's fastest");
  eval->add_option("--threads", arguments.threads, "Threads for one call; only 1 is supported")->type_name("N");
  eval->add_flag("--json", arguments.json, "Print one JSON object, with every number in full");
  eval->footer("Exit status: 0 ran; 2 bad usage, program or data; 3 the strategy cannot run here.");
  return eval;
}

/// Returns what goes to standard output, so that a failure leaves nothing there.
std::string run(int argc, char** argv) {
  CLI::App app("Evaluates functions of long vectors, and their derivatives.", "vecfuse");
  app.set_version_flag("--version", fmt::format("vecfuse {}", version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  EvalArguments eval_arguments;
  const CLI::App* eval = add_eval(app, eval_arguments);

  const auto usage_error = [&](const std::string& cause) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    return Error(Error::Kind::Usage, fmt::format("{}; see 'vecfuse {}--help'", cause, command));
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion&) {
    return app.version() + "\n";
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && !app.remaining().empty())
      throw usage_error(fmt::format("unknown command or flag '{}'", app.remaining().front()));
    throw usage_error(error.what());
  }

  if (eval->parsed()) return run_eval(eval_arguments);
  throw usage_error("a command is needed, as in 'vecfuse eval model.vf'");
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0)
    throw Error(Error::Kind::Usage, "cannot write to standard output: " + std::generic_category().message(errno));
}

Status fail(Status status, const char* message, const char* detail = "") {
  std::fprintf(stderr, "vecfuse: %s%s\n", message, detail);
  return status;
}

Status run_and_report(int argc, char** argv) {
  constexpr const char* kOutOfMemory = "out of memory: the program or the sizes in its data are too large";
  try {
    print(run(argc, argv));
    return Status::Ran;
  } catch (const Error& error) {
    const bool unavailable = error.kind() == Error::Kind::Unavailable || error.kind() == Error::Kind::Device;
    return fail(unavailable ? Status::Unavailable : Status::BadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(Status::BadInput, kOutOfMemory);
  } catch (const std::length_error&) {
    return fail(Status::BadInput, kOutOfMemory);
  } catch (const std::exception& error) {
    return fail(Status::Internal, "internal error: ", error.what());
  }
}

}  // namespace
}  // namespace vecfuse::cli

int main(int argc, char** argv) { return static_cast<int>(vecfuse::cli::run_and_report(argc, argv)); }
