#include "io/json/array_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "io/json/strict.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/json_text.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

constexpr std::size_t kMostAxes = 8;

}  // namespace

ArrayReader::ArrayReader(std::string name, const std::string& origin)
    : name_(std::move(name)), array_(empty_array(origin)) {}

void ArrayReader::number(double value) {
  end_labels("a number");
  store(value);
  advance();
}

// A list of strings is how R writes a factor.
void ArrayReader::string(const std::string& text) {
  const bool is_first = !failed() && !has_entries_ && axes_.size() == depth_;
  if (is_first && (depth_ > 0 || !read_number(text))) labels_ = std::make_shared<Labels>();
  if (text.find('\0') != std::string::npos) end_labels("a null character");
  if (depth_ < axes_.size()) end_labels("a label among its rows");
  if (labels_) labels_->append(trim(text));
  if (const std::optional<double> value = non_finite(text)) {
    store(*value);
  } else {
    refuse(is_too_large(text) ? "an overflow (" + excerpt(text) + ")" : "the string \"" + excerpt(text) + "\"");
  }
  has_entries_ = true;
  advance();
}

void ArrayReader::unusable(const std::string& what) {
  end_labels(what);
  refuse(what);
}

void ArrayReader::open(bool is_object) {
  const std::string what = is_object ? "an object" : "a list";
  if (depth_ == axes_.size()) end_labels(what);
  if (has_stopped()) return;
  if (depth_ == axes_.size()) {
    if (has_entries_) return stop("has " + what + " among its numbers" + position());
    if (depth_ == kMostAxes) return stop(fmt::format("has more than {} axes", kMostAxes));
    axes_.push_back({.keys = is_object ? std::make_shared<Labels>() : nullptr});
  }
  if (is_object != (axes_[depth_].keys != nullptr))
    return stop(fmt::format("has {} among {}{}", what, is_object ? "lists" : "objects", position()));
  axes_[depth_++].count = 0;
}

void ArrayReader::key(const std::string& label) {
  if (label.find('\0') != std::string::npos) unusable("a null character");
  if (has_stopped()) return;
  Axis& axis = axes_[depth_ - 1];
  axis.key = label;
  if (!axis.length) return axis.keys->append(trim(label));
  if (axis.count >= *axis.length) return;  // `close` reports that.
  const std::string_view expected = axis.keys->factor().label(axis.count);
  if (trim(label) == expected) return;
  stop(fmt::format("has the label {} in {}, where {} has {}; give each row the same labels in the same order",
                   json_string(label), entry(depth_ - 1), entry(depth_ - 1, true), json_string(expected)));
}

void ArrayReader::close() {
  if (has_stopped()) return;
  Axis& axis = axes_[--depth_];
  if (axis.length && axis.count != *axis.length) {
    return stop(fmt::format("is ragged: row {} has length {}, but {} has length {}", entry(depth_), axis.count,
                            entry(depth_, true), *axis.length));
  }
  axis.length = axis.count;
  advance();
}

void ArrayReader::finish(Data& data, const std::shared_ptr<Table>& lists) {
  if (!failed() || (labels_ && axes_.size() > 1)) {
    array_.shape.clear();
    for (const Axis& axis : axes_) array_.shape.push_back(axis.length.value_or(0));
  }
  Provenance provenance{.labels = labels_, .table = lists};
  for (std::size_t axis = 0; axis < axes_.size(); ++axis)
    if (axes_[axis].keys) provenance.set_keys(axis, axes_[axis].keys);
  if (labels_ && axes_.size() < 2 && provenance.table == lists) lists->keys.push_back({name_, 0, labels_});
  array_.provenance = std::make_shared<const Provenance>(std::move(provenance));
  add(data, name_, std::move(array_));
}

void ArrayReader::fail(std::string defect) {
  array_ = empty_array(array_.origin);
  array_.defect = std::move(defect);
}

void ArrayReader::stop(std::string defect) {
  labels_.reset();
  fail(std::move(defect));
}

void ArrayReader::store(double value) {
  if (failed()) return;
  if (depth_ < axes_.size()) return fail("has a number among its rows" + position());
  os::require_room(array_.values);
  array_.values.push_back(value);
  has_entries_ = true;
}

void ArrayReader::refuse(const std::string& what) {
  if (!failed()) fail(depth_ == 0 ? "is " + what + ", not a number" : "has " + what + position());
}

void ArrayReader::end_labels(std::string_view cause) {
  if (labels_ && failed()) array_.defect += fmt::format(", and {}{}", cause, position());
  labels_.reset();
}

void ArrayReader::advance() {
  if (depth_ > 0) ++axes_[depth_ - 1].count;
}

std::string ArrayReader::entry(std::size_t depth, bool is_first) const {
  std::vector<std::string> places;
  for (const Axis& axis : std::span(axes_).first(depth)) {
    places.push_back(axis.keys ? json_string(is_first ? axis.keys->front() : axis.key)
                               : std::to_string(is_first ? 0 : axis.count));
  }
  return fmt::format("{}[{}]", name_, fmt::join(places, ", "));
}

}  // namespace vecfuse::io
