// From the files on a command line to an evaluation, and from a failed one to a dump.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "cli/commands.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/files.hpp"

namespace vecfuse::cli {
namespace {

/// A file with a point or a direction.
struct Point {
  std::string path;
  Data values;
};

std::optional<Point> read_point(const std::optional<std::string>& path, DecimalMark mark) {
  if (!path) return std::nullopt;
  return Point{*path, read_data({*path}, mark)};
}

/// Empty if its flag was not given.
std::optional<std::vector<double>> flatten(const Model& model, const std::optional<Point>& point, bool is_free = true) {
  if (!point) return std::nullopt;
  try {
    return is_free ? model.flatten(point->values) : model.unconstrain(point->values);
  } catch (const Error& error) {
    // A missing parameter has no array that could say which file it is missing from.
    if (std::string_view(error.what()).starts_with(point->path + ":")) throw;
    throw Error(error.kind(), fmt::format("{}: {}", point->path, error.what()));
  }
}

std::vector<double> parameter_values(const Model& model, const std::optional<Point>& point,
                                     const Arguments& arguments) {
  if (auto flat = flatten(model, point, !arguments.at)) return std::move(*flat);
  if (arguments.at_zero) return std::vector<double>(model.dimension());
  const auto needed = std::ranges::find_if(model.parameters(), [](const Variable& p) { return p.size > 0; });
  if (needed == model.parameters().end()) return {};
  throw Error(Error::Kind::Usage, fmt::format("{}: parameter '{}' needs a value; give the parameters with --at FILE",
                                              arguments.program, needed->name));
}

void require_scalar_objective(const Model& model, const Arguments& arguments) {
  const Variable& objective = model.outputs().front();
  if (objective.is_scalar || (!arguments.gradient && !arguments.hvp)) return;
  throw Error(Error::Kind::Usage, fmt::format("{}: {} needs the first output to be a scalar, but '{}' is {}",
                                              arguments.program, arguments.gradient ? "--grad" : "--hvp",
                                              objective.name, objective.shape.size() > 1 ? "an array" : "a vector"));
}

/// The command in quotes, with the folder as one word of a shell's that is no flag.
std::string replay_command(std::string folder) {
  if (folder.starts_with('-')) folder.insert(0, "./");
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("_-+./,:@", c) != nullptr; };
  if (std::ranges::all_of(folder, is_plain)) return fmt::format("'vecfuse replay {}'", folder);
  std::string quoted;
  for (const char c : folder) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return fmt::format(R"("vecfuse replay '{}'")", quoted);
}

/// Says where it went. A dump that cannot be written must not hide the failure that it is about.
std::string save(Dump& request, const std::string& reason, const std::string& folder) try {
  request.reason = reason;
  return "saved a dump; run it again with " + replay_command(write_dump(request, folder).string());
} catch (const std::exception& error) {
  return fmt::format("no dump was saved: {}", error.what());
}

}  // namespace

Outcome run_request(const Arguments& arguments, const Work& work) {
  const Options options = arguments.options();
  Dump request{{read_program(arguments.program), {}, {}, options}, {}, arguments.gradient};
  Evaluation& evaluation = request.evaluation;
  // A device can fail as soon as it is opened, and a dump needs the point by then.
  const bool reads_on_cpu = arguments.dump_folder && options.strategy == Strategy::OpenCl;
  const Compiled compiled(evaluation.program, reads_on_cpu ? Options{Strategy::Loops} : options);
  evaluation.data = read_data({arguments.data.begin(), arguments.data.end()}, arguments.decimal_mark);
  const std::optional<Point> point = read_point(arguments.point_file(), arguments.decimal_mark);
  if (point) add_sizes_from_point(evaluation.program, point->values, evaluation.data, !arguments.at);
  Model model = compiled.bind(evaluation.data);
  require_scalar_objective(model, arguments);
  evaluation.x = parameter_values(model, point, arguments);
  request.jvp_direction = flatten(model, read_point(arguments.jvp, arguments.decimal_mark));
  request.hvp_direction = flatten(model, read_point(arguments.hvp, arguments.decimal_mark));

  try {
    if (reads_on_cpu) model = Compiled(evaluation.program, options).bind(evaluation.data);
    Outcome outcome = work(request, model, arguments);
    if (arguments.dump_folder && !outcome.failure.empty())
      outcome.note(save(request, outcome.failure, *arguments.dump_folder) + "\n");
    return outcome;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Device || !arguments.dump_folder) throw;
    throw Error(error.kind(),
                fmt::format("{}\nvecfuse: {}", error.what(), save(request, error.what(), *arguments.dump_folder)));
  }
}

}  // namespace vecfuse::cli
