#include "vecfuse/files.hpp"

#include <algorithm>

#include "api/bind/bind.hpp"
#include "io/files.hpp"
#include "io/text/encoding.hpp"
#include "ir/lower/program.hpp"
#include "lang/lexer.hpp"
#include "os/memory.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {

Program read_program(const std::filesystem::path& path) {
  // Enough to pass the limit, even as UTF-16.
  const std::string bytes = io::read_text(path, 2 * lang::kMostTextBytes + 4);
  const bool is_whole = bytes.size() < 2 * lang::kMostTextBytes + 4;
  std::string storage;
  return parse(is_whole ? io::as_utf8(bytes, storage, path.string()) : bytes, path.string());
}

Data read_data(const std::vector<std::filesystem::path>& paths, DecimalMark mark) { return io::read_data(paths, mark); }

void add_sizes_from_point(const Program& program, const Data& point, Data& data) {
  const ir::Program& body = ir::ProgramAccess::body(program);
  const api::ResolvedInputs resolved(body, data);
  const api::SizeValues known = api::known_sizes(body, resolved);
  Data added;
  for (const ir::Input& input : body.inputs) {
    const Size& size = body.sizes[input.size];
    const auto entry = point.find(input.name);
    if (input.role != ir::Input::Role::Param || entry == point.end() || size.terms().size() != 1) continue;
    const Array& values = entry->second;
    const auto& [name, coefficient] = size.terms().front();
    const auto taken = data.find(name);
    if (!values.defect.empty() || (taken != data.end() && resolved.uses(taken->second))) continue;

    const api::Grouping* grouping = api::find_grouping(resolved.groupings(), input.size);
    const auto has_size = [&](const ir::Input& other) {
      return resolved.find(other.name) != nullptr && std::ranges::count(api::dimensions(other), input.size) > 0;
    };
    const bool may_grow = grouping != nullptr && !grouping->is_stated && std::ranges::none_of(body.inputs, has_size);
    const std::int64_t multiple = std::ssize(values.values) - size.constant();
    if (api::is_by_label(values) && api::sole_name(size)) {
      if (may_grow || !known.contains(name)) added.insert_or_assign(name, values);
    } else if (!known.contains(name) && multiple % coefficient == 0 && multiple / coefficient >= 0) {
      const std::int64_t value = multiple / coefficient;
      added.try_emplace(name, static_cast<double>(value));
    }
  }
  for (auto& [name, array] : added) data.insert_or_assign(name, std::move(array));
}

std::map<std::string, std::vector<std::string>> element_labels(const Program& program, const Data& data) {
  const ir::Program& body = ir::ProgramAccess::body(program);
  const api::ResolvedInputs resolved(body, data);
  std::map<std::string, std::vector<std::string>> labels;
  for (const api::Grouping& grouping : resolved.groupings()) {
    std::size_t bytes = 0;
    for (const std::string& label : grouping.labels) bytes += sizeof(std::string) + label.size();
    const auto add = [&](const std::string& name, ir::SizeId size) {
      if (size != grouping.size) return;
      os::require_memory(static_cast<double>(bytes), [&] { return "listing the labels of '" + name + "'"; });
      labels[name] = grouping.labels;
    };
    for (const ir::Input& input : body.inputs)
      if (input.role == ir::Input::Role::Param) add(input.name, input.size);
    for (const ir::Output& output : body.outputs) add(output.name, body[output.node].size);
  }
  return labels;
}

}  // namespace vecfuse
