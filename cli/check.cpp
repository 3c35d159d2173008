#include "cli/check.hpp"

#include <fmt/format.h>

#include "vecfuse/files.hpp"

namespace vecfuse::cli {

std::string run_check(const CheckArguments& arguments) {
  const Options options = arguments.options();
  Compiled(read_program(arguments.program), options).prepare_all();
  std::string where;
  if (options.strategy == Strategy::OpenCl) {
    const Device device = choose_device(options.device, options.precision);
    where = fmt::format(" for device {}, {}, in {}", device.number, device.name, to_string(options.precision));
  }
  return fmt::format("{}: every mode of every output compiles{}\n", arguments.program, where);
}

}  // namespace vecfuse::cli
