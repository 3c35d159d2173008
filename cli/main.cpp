// The command line and the exit status. Each subcommand's work is in a file of its own, which keeps CLI11 in this one.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cerrno>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#include "cli/commands.hpp"
#include "io/text/words.hpp"
#include "os/memory.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::cli {
namespace {

/// Refuses an empty value, as from a shell variable that is not set, which CLI11 would take for an absent flag.
template <typename Target>
CLI::Option* add_text(CLI::App& command, const char* name, const char* kind, Target& target, const char* help) {
  const auto not_empty = [](const std::string& value) {
    return std::string(value.empty() ? "the value is empty" : "");
  };
  return command.add_option(name, target, help)->type_name(kind)->check(not_empty);
}

void add_strategy(CLI::App& command, Arguments& arguments) {
  add_text(command, "--strategy", "NAME", arguments.strategy,
           "arena, loops, fused, jit or opencl; default: the CPU's fastest");
  add_text(command, "--device", "DEVICE", arguments.device, "For opencl: a number or part of a name; default: a GPU");
  add_text(command, "--precision", "NAME", arguments.precision, "For opencl: f64 (the default) or f32");
  command.add_flag("--no-rewrite-data", arguments.no_rewrite_data, "Keep every row: no merging, and no QR factors");
  command.add_flag("--no-jacobian", arguments.no_jacobian, "Leave the constraints' log-Jacobians out of the objective");
}

void add_threads(CLI::App& command, Arguments& arguments, const char* help) {
  command.add_option_function<int>(
             "--threads", [&arguments](int threads) { arguments.threads = threads; }, help)
      ->type_name("N");
}

void add_program(CLI::App& command, std::string& program) {
  add_text(command, "PROGRAM", "", program, "The program's text, a .vf file")->required();
}

void add_data(CLI::App& command, Arguments& arguments) {
  add_text(command, "--data", "FILE", arguments.data, "Data, as JSON or a table such as CSV; repeat for more files")
      ->allow_extra_args(false);
  CLI::Option* at = add_text(command, "--at", "FILE", arguments.at, "The parameters' own values, as JSON");
  CLI::Option* free =
      add_text(command, "--free", "FILE", arguments.free, "Instead, the free numbers that constraints map to those")
          ->excludes(at);
  command.add_flag("--at-zero", arguments.at_zero, "Instead, 0 for every free number")->excludes(at)->excludes(free);
  const auto set_mark = [&arguments](const std::string& mark) {
    const std::optional<DecimalMark> parsed = io::parse_decimal_mark(mark);
    if (!parsed) throw CLI::ValidationError("--decimal", "the mark must be point or comma, not '" + mark + "'");
    arguments.decimal_mark = *parsed;
  };
  command.add_option_function<std::string>("--decimal", set_mark, "The decimal mark in tables: point or comma")
      ->type_name("MARK");
}

void add_request(CLI::App& command, Arguments& arguments) {
  add_program(command, arguments.program);
  add_data(command, arguments);
  add_strategy(command, arguments);
  add_text(command, "--dump-on-failure", "DIR", arguments.dump_folder, "After a failure, save all that 'replay' needs");
}

void add_report(CLI::App& command, Arguments& arguments) {
  command.add_flag("--parameters", arguments.parameters, "Also the parameters' own values, and their free numbers");
  command.add_flag("--grad", arguments.gradient, "Also the gradient of the first output, in the free numbers");
  add_text(command, "--probe", "NAME", arguments.probes,
           "Also this named value, and its adjoint with --grad; repeat for more")
      ->allow_extra_args(false);
  command.add_flag("--json", arguments.json, "Print one JSON object, with every number in full");
}

CLI::App* add_check(CLI::App& app, Arguments& arguments) {
  CLI::App* check = app.add_subcommand(
      "check", "Compile every mode; with data or a point, compare all strategies and finite differences instead");
  add_request(*check, arguments);
  check->footer("Exit status: 0 passed; 1 failed; 2 bad usage, program or data; 3 the strategy cannot run here.");
  return check;
}

CLI::App* add_explain(CLI::App& app, Arguments& arguments) {
  CLI::App* explain =
      app.add_subcommand("explain", "Show how a program is compiled, and with --data what bind makes of that");
  add_program(*explain, arguments.program);
  add_data(*explain, arguments);
  add_text(*explain, "--emit", "FORM", arguments.form, "ir, gradient, plan, llvm, asm or opencl; default: the stages");
  add_text(*explain, "--mode", "MODE", arguments.mode,
           "value, gradient, jvp, vjp or hvp; default: a scalar's gradient");
  add_text(*explain, "--output", "NAME", arguments.output, "The output to compile; default: the first");
  add_strategy(*explain, arguments);
  explain->footer("Exit status: 0 done; 2 bad usage, program or data; 3 the strategy cannot run here.");
  return explain;
}

CLI::App* add_replay(CLI::App& app, Arguments& arguments) {
  CLI::App* replay = app.add_subcommand("replay", "Run a dump again, and show where strategies part");
  add_text(*replay, "DIR", "", arguments.dump_folder, "A folder from --dump-on-failure")->required();
  add_strategy(*replay, arguments);
  replay->get_option("--strategy")->description("arena, loops, fused, jit or opencl; default: the dump's");
  add_threads(*replay, arguments, "The most threads that jit uses on large data; default: the dump's");
  add_report(*replay, arguments);
  replay->footer("Exit status: 0 ran; 1 the cross-check failed; 2 bad usage or dump; 3 the strategy cannot run here.");
  return replay;
}

CLI::App* add_devices(CLI::App& app, Arguments& arguments) {
  CLI::App* devices = app.add_subcommand("devices", "List the OpenCL devices and their limits");
  CLI::Option* flag = devices->add_flag("--test", arguments.test, "Compare every op on each device with the CPU");
  add_text(*devices, "--device", "DEVICE", arguments.device, "Test only this one: a number or part of a name")
      ->needs(flag);
  add_text(*devices, "--precision", "NAME", arguments.precision, "Test only in f64, or only in f32")->needs(flag);
  devices->footer("Exit status: 0 done; 1 a device failed the test; 2 bad usage; 3 no device to test.");
  return devices;
}

CLI::App* add_eval(CLI::App& app, Arguments& arguments) {
  CLI::App* eval = app.add_subcommand("eval", "Compute a program's outputs and derivatives at one point");
  add_request(*eval, arguments);
  add_report(*eval, arguments);
  add_text(*eval, "--jvp", "FILE", arguments.jvp,
           "Also every output's derivative along this direction of the free numbers");
  add_text(*eval, "--hvp", "FILE", arguments.hvp, "Also the first output's Hessian times such a direction");
  add_threads(*eval, arguments, "The most threads that jit uses on large data (default 1)");
  eval->footer("Exit status: 0 ran; 2 bad usage, program or data; 3 the strategy cannot run here.");
  return eval;
}

/// Returns what goes to standard output, so that a failure leaves nothing there.
Outcome run(int argc, char** argv) {
  CLI::App app("Evaluates functions of long vectors, and their derivatives.", "vecfuse");
  app.set_version_flag("--version", fmt::format("vecfuse {}", version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  Arguments arguments;
  const std::array commands{
      std::pair(add_eval(app, arguments), &run_eval), std::pair(add_check(app, arguments), &run_check),
      std::pair(add_explain(app, arguments), &run_explain), std::pair(add_replay(app, arguments), &run_replay),
      std::pair(add_devices(app, arguments), &run_devices)};

  const auto usage_error = [&](const std::string& cause) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    return Error(Error::Kind::Usage, fmt::format("{}; see 'vecfuse {}--help'", cause, command));
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {app.help()};
  } catch (const CLI::CallForVersion&) {
    return {app.version() + "\n"};
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && !app.remaining().empty())
      throw usage_error(fmt::format("unknown command or flag '{}'", app.remaining().front()));
    throw usage_error(error.what());
  }

  for (const auto& [command, run_command] : commands) {
    if (command->parsed()) return run_command(arguments);
  }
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
    const Outcome outcome = run(argc, argv);
    print(outcome.text);
    std::fputs(outcome.notes.c_str(), stderr);
    return outcome.status;
  } catch (const Error& error) {
    const bool unavailable = error.kind() == Error::Kind::Unavailable || error.kind() == Error::Kind::Device;
    return fail(unavailable ? Status::Unavailable : Status::BadInput, error.what());
  } catch (const std::bad_alloc& error) {
    return fail(Status::BadInput, os::names_its_cause(error) ? error.what() : kOutOfMemory);
  } catch (const std::length_error&) {
    return fail(Status::BadInput, kOutOfMemory);
  } catch (const std::exception& error) {
    return fail(Status::Failed, "internal error: ", error.what());
  }
}

}  // namespace
}  // namespace vecfuse::cli

int main(int argc, char** argv) { return static_cast<int>(vecfuse::cli::run_and_report(argc, argv)); }
