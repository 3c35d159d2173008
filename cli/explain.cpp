#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "io/text/words.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/files.hpp"

namespace vecfuse::cli {
namespace {

Mode parse_mode(const std::string& name) {
  const auto* const found = std::ranges::find(io::kModeNames, name);
  if (found != io::kModeNames.end()) return static_cast<Mode>(found - io::kModeNames.begin());
  throw Error(Error::Kind::Usage,
              fmt::format("unknown mode '{}': the modes are {}", name, fmt::join(io::kModeNames, ", ")));
}

}  // namespace

Outcome run_explain(const Arguments& arguments) {
  const Explanation form = parse_explanation(arguments.form);
  const std::optional<Mode> mode = arguments.mode ? std::optional(parse_mode(*arguments.mode)) : std::nullopt;
  const Program program = read_program(arguments.program);
  if (!arguments.has_inputs()) return {explain(program, form, arguments.options(), mode, arguments.output)};
  Data data = read_data({arguments.data.begin(), arguments.data.end()}, arguments.decimal_mark);
  if (const auto& point = arguments.point_file())
    add_sizes_from_point(program, read_data({*point}, arguments.decimal_mark), data, !arguments.at);
  return {explain(program, data, form, arguments.options(), mode, arguments.output)};
}

}  // namespace vecfuse::cli
