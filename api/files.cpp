#include "vecfuse/files.hpp"

#include <algorithm>

#include "api/bind/bind.hpp"
#include "io/files.hpp"
#include "io/labels/reading.hpp"
#include "io/text/encoding.hpp"
#include "ir/lower/program.hpp"
#include "lang/lexer.hpp"
#include "os/memory.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace {

/// A vector that is given by the same labels as an array is along one axis.
Array groups_along(const Array& array, std::size_t axis) {
  Array groups(std::vector<double>(array.shape[axis]));
  groups.origin = array.origin;
  io::Provenance provenance;
  provenance.set_keys(0, array.provenance->table_along(axis)->keys.front().labels);
  groups.provenance = std::make_shared<const io::Provenance>(std::move(provenance));
  return groups;
}

}  // namespace

Program read_program(const std::filesystem::path& path) {
  // Enough to pass the limit, even as UTF-16.
  const std::string bytes = io::read_text(path, 2 * lang::kMostTextBytes + 4);
  const bool is_whole = bytes.size() < 2 * lang::kMostTextBytes + 4;
  std::string storage;
  return parse(is_whole ? io::as_utf8(bytes, storage, path.string()) : bytes, path.string());
}

Data read_data(const std::vector<std::filesystem::path>& paths, DecimalMark mark) { return io::read_data(paths, mark); }

void add_sizes_from_point(const Program& program, const Data& point, Data& data, bool is_free) {
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  const api::ResolvedInputs resolved(graph, data);
  const api::SizeValues known = api::known_sizes(graph, resolved);
  Data added;
  const auto settle = [&](const array::Declaration& input, std::size_t axis, const Array& values) {
    const Size& size = graph.sizes[input.shape[axis]];
    if (size.terms().size() != 1 || !size.is_linear()) return;
    const auto& [name, coefficient] = size.terms().front();
    const auto taken = data.find(name);
    if (taken != data.end() && resolved.uses(taken->second)) return;

    const api::Grouping* grouping = api::find_grouping(resolved.groupings(), input.shape[axis]);
    const auto has_size = [&](const array::Declaration& other) {
      return resolved.find(other.name) != nullptr && std::ranges::count(other.shape, input.shape[axis]) > 0;
    };
    const bool may_grow = grouping != nullptr && !grouping->is_stated && std::ranges::none_of(graph.inputs, has_size);
    const std::size_t length = input.shape.size() == 1 ? values.values.size() : values.shape[axis];
    const std::int64_t multiple = static_cast<std::int64_t>(length) - size.constant();
    if (io::keys_of(values, axis) != nullptr && api::sole_name(size)) {
      if (may_grow || !known.contains(name)) added.insert_or_assign(name, groups_along(values, axis));
    } else if (!known.contains(name) && multiple % coefficient == 0 && multiple / coefficient >= 0) {
      const std::int64_t value = multiple / coefficient;
      added.try_emplace(name, static_cast<double>(value));
    }
  };
  for (std::size_t k = 0; k < graph.inputs.size(); ++k) {
    const array::Declaration& input = is_free ? graph.inputs[k] : graph.as_declared(k);
    const auto entry = point.find(input.name);
    if (!input.varies() || entry == point.end() || !entry->second.defect.empty()) continue;
    if (input.shape.size() > 1 && entry->second.shape.size() != input.shape.size()) continue;
    for (std::size_t axis = 0; axis < input.shape.size(); ++axis) settle(input, axis, entry->second);
  }
  for (auto& [name, array] : added) data.insert_or_assign(name, std::move(array));
}

std::map<std::string, std::vector<std::string>> element_labels(const Program& program, const Data& data) {
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  const api::ResolvedInputs resolved(graph, data);
  std::map<std::string, std::vector<std::string>> labels;
  for (const api::Grouping& grouping : resolved.groupings()) {
    std::size_t bytes = 0;
    for (const std::string& label : grouping.labels) bytes += sizeof(std::string) + label.size();
    const auto add = [&](const std::string& name, const array::Shape& shape) {
      if (shape != array::Shape{grouping.size}) return;
      os::require_memory(static_cast<double>(bytes), [&] { return "listing the labels of '" + name + "'"; });
      labels[name] = grouping.labels;
    };
    for (std::size_t k = 0; k < graph.inputs.size(); ++k)
      if (graph.inputs[k].varies()) add(graph.inputs[k].name, graph.as_declared(k).shape);
    for (const auto& [name, node] : graph.outputs()) add(name, graph[node].shape);
  }
  return labels;
}

}  // namespace vecfuse
