#include "api/replace/changing_data.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/errors.hpp"

namespace vecfuse::api {
namespace {

using Role = array::Declaration::Role;

/// Whether `bind` takes plain numbers for this input as they are.
bool takes_positions(const array::Declaration& input, std::span<const Grouping> groupings) {
  for (const ir::SizeId size : input.sizes()) {
    const Grouping* grouping = find_grouping(groupings, size);
    if (grouping != nullptr && !grouping->is_stated) return false;
  }
  const Grouping* into = input.role == Role::Index ? find_grouping(groupings, input.into) : nullptr;
  return into == nullptr || std::ranges::none_of(into->labels, io::is_number);
}

}  // namespace

ChangingData::ChangingData(const array::Interface& interface, const ir::Signature& signature,
                           const ir::InputSet& changing, const ir::Backend& backend, const SizeValues& sizes,
                           std::span<const Grouping> groupings, const Inputs& inputs)
    : interface_(interface), sizes_(sizes), groupings_(groupings) {
  if (changing.empty()) return;
  for (const std::size_t position : changing) {
    if (position >= interface.inputs.size()) break;
    const array::Declaration& input = interface.inputs[position];
    Slot& slot = slots_.emplace_back(Slot{&input});
    for (const ir::SizeId size : input.shape)
      slot.count *= slot.shape.emplace_back(ir::evaluate(interface.sizes[size], sizes));
    slot.extent = ir::evaluate(interface.sizes[input.into], sizes);
    slot.takes_positions = takes_positions(input, groupings);
    if (input.role == Role::Index) slot.entries.resize(slot.count);
  }
  std::ranges::sort(slots_, {}, [](const Slot& slot) { return std::string_view(slot.input->name); });
  is_staged_.resize(slots_.size());
  updates_ = std::make_unique<Updates>(backend);
  for (const std::size_t position : changing) {
    const ir::Input& view = signature.inputs[position];
    if (!view.origin || view.origin->kind != ir::Origin::Kind::Declared || !inputs[position]) continue;
    Slot& slot = *find(view.name);
    slot.views.emplace_back(InputWriter(signature, view, sizes, slot.input->from), inputs[position]);
    updates_->add_source(inputs[position], static_cast<std::size_t>(&slot - slots_.data()));
  }
}

ChangingData::Slot* ChangingData::find(std::string_view name) {
  const auto slot =
      std::ranges::lower_bound(slots_, name, {}, [](const Slot& each) { return std::string_view(each.input->name); });
  return slot != slots_.end() && slot->input->name == name ? &*slot : nullptr;
}

void ChangingData::refuse_name(std::string_view name, const Array* array) const {
  std::vector<std::string_view> names;
  names.reserve(slots_.size());
  for (const Slot& slot : slots_) names.emplace_back(slot.input->name);
  refuse_data(array, fmt::format("'{}' cannot be replaced: the program was compiled with the option 'changing' {}",
                                 io::excerpt(name),
                                 names.empty() ? "empty" : fmt::format("naming only '{}'", fmt::join(names, "', '"))));
}

Array ChangingData::Slot::shaped(std::vector<double> numbers) const {
  Array array(std::move(numbers));
  array.shape = shape;
  return array;
}

std::size_t ChangingData::stage(Slot& slot, std::span<const double> values) {
  is_staged_[&slot - slots_.data()] = true;
  slot.values = values;
  if (slot.input->role != Role::Index) return slot.count;
  return write_index(values, slot.input->from, slot.extent, slot.entries.data());
}

void ChangingData::write_staged() {
  if (updates_) updates_->save();
  for (std::size_t k = 0; k < slots_.size(); ++k) {
    if (!is_staged_[k]) continue;
    const Slot& slot = slots_[k];
    // The first view of an index is the whole, whose entries the check has made.
    const bool is_index = slot.input->role == Role::Index;
    if (is_index) std::ranges::copy(slot.entries, slot.views[0].second->data<ir::BoundIndex>());
    for (const auto& [writer, block] : std::span(slot.views).subspan(is_index ? 1 : 0))
      writer.write(slot.values, *block);
  }
  if (updates_) updates_->run(is_staged_);
}

void ChangingData::replace(std::span<const Replacement> replacements) {
  is_staged_.assign(slots_.size(), false);
  bool is_plain = true;
  for (const auto& [name, values] : replacements) {
    Slot* slot = find(name);
    if (slot == nullptr) refuse_name(name, nullptr);
    if (is_staged_[slot - slots_.data()]) throw data_error("input '{}' is given twice", name);
    if (values.size() != slot->count)
      throw data_error("input '{}' has {} elements, but needs {}", name, values.size(), slot->count);
    if (stage(*slot, values) < slot->count || !slot->takes_positions) is_plain = false;
  }
  if (is_plain) return write_staged();
  Data data;
  for (const auto& [name, values] : replacements)
    data[std::string(name)] = find(name)->shaped({values.begin(), values.end()});
  resolve_and_write(data);
}

void ChangingData::replace(const Data& data) {
  is_staged_.assign(slots_.size(), false);
  for (const auto& [name, array] : data) {
    Slot* slot = find(name);
    const bool is_plain = slot != nullptr && slot->takes_positions && !array.provenance && array.defect.empty() &&
                          array.shape == slot->shape && array.values.size() == slot->count;
    if (!is_plain || stage(*slot, array.values) < slot->count) return resolve_and_write(data);
  }
  write_staged();
}

void ChangingData::resolve_and_write(const Data& data) {
  std::vector<const array::Declaration*> inputs(slots_.size());
  std::ranges::transform(slots_, inputs.begin(), &Slot::input);
  const ResolvedInputs resolved(interface_, inputs, data, groupings_);

  // A table may have other columns, as for `bind`, but none that seems to replace an input which stays.
  const bool has_any =
      std::ranges::any_of(inputs, [&](const array::Declaration* input) { return resolved.find(input->name); });
  for (const auto& [name, array] : data) {
    const auto has_its_name = [loose = io::loose_name(name)](const array::Declaration& input) {
      return io::loose_name(input.name) == loose;
    };
    const bool is_spare = has_any && io::is_column(array) && std::ranges::none_of(interface_.inputs, has_its_name);
    if (!resolved.uses(array) && !is_spare) refuse_name(name, &array);
  }

  is_staged_.assign(slots_.size(), false);
  for (Slot& slot : slots_) {
    if (resolved.find(slot.input->name) == nullptr) continue;
    const Array& array = checked_array(interface_, sizes_, *slot.input, resolved);
    if (const std::size_t good = stage(slot, array.values); good < slot.count)
      refuse_index(interface_, sizes_, {slot.input, &array}, good);
  }
  write_staged();
}

Data ChangingData::copy() const {
  Data data;
  for (const Slot& slot : slots_) {
    const array::Declaration& input = *slot.input;
    for (const ir::SizeId size : input.sizes()) {
      if (const Grouping* grouping = find_grouping(groupings_, size))
        data[grouping->name] = Array::labels(grouping->labels);
    }
    const auto& [writer, block] =
        *std::ranges::find_if(slot.views, [&](const auto& view) { return view.first.is_whole(slot.count); });
    std::vector<double> values = writer.read(*block);
    const Grouping* into = input.role == Role::Index ? find_grouping(groupings_, input.into) : nullptr;
    std::vector<std::string> labels;
    for (const double value : into != nullptr ? std::span(values) : std::span<double>())
      labels.push_back(into->labels[static_cast<std::size_t>(value) - input.from]);
    Array& array = data[input.name] = into != nullptr ? Array::labels(labels) : slot.shaped(std::move(values));
    if (slot.shape.size() > 1) array.shape = slot.shape;
  }
  return data;
}

}  // namespace vecfuse::api
