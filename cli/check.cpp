#include "cli/check.hpp"

#include <fmt/format.h>

#include "io/files.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse::cli {

std::string run_check(const CheckArguments& arguments) {
  const Options options = arguments.options();
  Compiled(parse(io::read_text(arguments.program), arguments.program), options).prepare_all();
  std::string where;
  if (options.strategy == Strategy::OpenCl) {
    const Device device = choose_device(options.device, options.precision);
    where = fmt::format(" for device {}, {}, in {}", device.number, device.name, to_string(options.precision));
  }
  return fmt::format("{}: every mode of every output compiles{}\n", arguments.program, where);
}

}  // namespace vecfuse::cli
