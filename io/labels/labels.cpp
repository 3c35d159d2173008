#include "io/labels/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "io/labels/numbering.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

Labels::Factor sorted_factor(std::string_view joined, std::size_t rows) {
  Labels::Factor factor;
  os::require_memory_to_read(rows * sizeof(std::uint32_t));
  factor.codes.resize(rows);
  Numbering numbering;
  for (std::uint32_t& code : factor.codes) {
    const std::string_view label = joined.substr(0, joined.find('\0'));
    code = numbering.number(label);
    joined.remove_prefix(label.size() + 1);
  }

  using Numbered = std::pair<std::string_view, std::uint32_t>;
  const std::size_t count = numbering.distinct().size();
  os::require_memory_to_read(count * sizeof(Numbered));
  std::vector<Numbered> entries(count);
  for (std::uint32_t k = 0; k < count; ++k) entries[k] = {numbering.distinct()[k], k};
  numbering = {};  // Its memory serves what follows.
  std::ranges::sort(entries, {}, &Numbered::first);
  std::vector<std::uint32_t> ranks(count);
  factor.distinct.resize(count);
  for (std::uint32_t k = 0; k < count; ++k) {
    factor.distinct[k] = entries[k].first;
    ranks[entries[k].second] = k;
  }
  for (std::uint32_t& code : factor.codes) code = ranks[code];
  return factor;
}

std::string plain_form(std::string_view label, Likeness likeness) {
  constexpr std::size_t kMostExactDigits = 15;
  const std::optional<Number> number = label.size() <= kMostExactDigits ? read_number(label) : std::nullopt;
  if (number && number->decimal_mark != ',') return fmt::format("{}", number->value);
  if (likeness == Likeness::Same) return composed(label);
  std::string form;
  for (const char c : case_folded(label)) {
    const bool is_gap = static_cast<unsigned char>(c) <= ' ';
    if (!is_gap || (!form.empty() && !form.ends_with(' '))) form += is_gap ? ' ' : c;
  }
  return form.erase(form.find_last_not_of(". ") + 1);
}

/// From 0, in the order in which the plain forms first come.
std::vector<std::uint32_t> number_alike(std::span<const std::string_view> labels, Likeness likeness) {
  std::size_t bytes = 0;
  for (const std::string_view label : labels) bytes += sizeof(std::string) + label.size();
  os::require_memory_to_read(bytes);
  std::deque<std::string> forms;
  std::vector<std::uint32_t> numbers(labels.size());
  Numbering numbering;
  for (std::size_t k = 0; k < labels.size(); ++k)
    numbers[k] = numbering.number(forms.emplace_back(plain_form(labels[k], likeness)));
  return numbers;
}

}  // namespace

std::vector<std::uint32_t> find_labels(std::span<const std::string_view> labels,
                                       std::span<const std::string_view> groups, Likeness likeness) {
  const auto none = static_cast<std::uint32_t>(groups.size());
  Numbering exact;
  for (const std::string_view group : groups) exact.number(group);
  std::vector<std::uint32_t> found(labels.size());
  for (std::size_t k = 0; k < labels.size(); ++k) found[k] = std::min(exact.number(labels[k]), none);
  if (std::ranges::count(found, none) == 0) return found;

  const std::vector<std::uint32_t> forms = number_alike(exact.distinct(), likeness);  // The groups come first.
  std::vector<std::optional<std::uint32_t>> with_form(forms.size());
  for (std::uint32_t group = 0; group < none; ++group) with_form[forms[group]] = with_form[forms[group]] ? none : group;
  for (std::size_t k = 0; k < labels.size(); ++k)
    if (found[k] == none) found[k] = with_form[forms[exact.number(labels[k])]].value_or(none);
  return found;
}

std::optional<LookAlikes> find_look_alikes(std::span<const std::string_view> labels) {
  const std::vector<std::uint32_t> numbers = number_alike(labels, Likeness::Loose);
  for (std::size_t k = 0; k < labels.size(); ++k)
    if (numbers[k] != k) return LookAlikes{labels[numbers[k]], labels[k]};
  return std::nullopt;
}

void Labels::append(std::string_view label) {
  os::require_room(joined_, label.size() + 1);
  joined_ += label;
  joined_ += '\0';
  ++size_;
}

const Labels::Factor& Labels::factor() const {
  // Not std::call_once, which on some platforms hangs after an exception.
  const std::scoped_lock lock(mutex_);
  if (!factor_) {
    Factor factor = sorted_factor(joined_, size_);
    factor.look_alikes = find_look_alikes(factor.distinct);
    factor_ = std::move(factor);
  }
  return *factor_;
}

std::shared_ptr<Labels> as_labels(std::span<const double> numbers) {
  auto labels = std::make_shared<Labels>();
  for (const double number : numbers) labels->append(fmt::format("{}", number));
  return labels;
}

}  // namespace vecfuse::io
