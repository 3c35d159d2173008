#include "vecfuse/files.hpp"

#include "api/fitted_data.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/memory.hpp"
#include "ir/program_access.hpp"
#include "lang/parse.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {

Program read_program(const std::filesystem::path& path) {
  // Enough to pass the limit, even as UTF-16.
  const std::string bytes = io::read_start(path, 2 * lang::kMostTextBytes + 4);
  const bool is_whole = bytes.size() < 2 * lang::kMostTextBytes + 4;
  std::string storage;
  return parse(is_whole ? io::as_utf8(bytes, storage, path.string()) : bytes, path.string());
}

Data read_data(const std::vector<std::filesystem::path>& paths) { return io::read_data(paths); }

std::map<std::string, std::vector<std::string>> element_labels(const Program& program, const Data& data) {
  const ir::Program& body = ir::ProgramAccess::body(program);
  const api::FittedData fitted(body, data);
  std::map<std::string, std::vector<std::string>> labels;
  for (const api::Grouping& grouping : fitted.groupings()) {
    std::size_t bytes = 0;
    for (const std::string_view label : grouping.labels) bytes += sizeof(std::string) + label.size();
    const auto add = [&](const std::string& name, ir::SizeId size) {
      if (size != grouping.size) return;
      io::require_memory(static_cast<double>(bytes), [&] { return "listing the labels of '" + name + "'"; });
      labels[name].assign(grouping.labels.begin(), grouping.labels.end());
    };
    for (const ir::Input& input : body.inputs)
      if (input.role == ir::Input::Role::Param) add(input.name, input.size);
    for (const ir::Output& output : body.outputs) add(output.name, body[output.node].size);
  }
  return labels;
}

}  // namespace vecfuse
