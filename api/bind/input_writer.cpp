#include "api/bind/input_writer.hpp"

#include <algorithm>
#include <limits>

#include "api/bind/finite.hpp"
#include "os/memory.hpp"

namespace vecfuse::api {
namespace {

using Role = ir::Input::Role;

constexpr std::int64_t kMostGroups = std::numeric_limits<ir::BoundIndex>::max();

void write_matrix(std::span<const double> row_major, std::int64_t columns, double* panels) {
  if (columns == 1) return static_cast<void>(std::ranges::copy(row_major, panels));
  // So many rows of a column fill a cache line.
  constexpr std::int64_t kRows = ir::Block::kLineDoubles;
  const std::int64_t rows = columns == 0 ? 0 : std::ssize(row_major) / columns;
  for (std::int64_t first = 0; first < rows; first += kRows) {
    const double* from = row_major.data() + first * columns;
    double* to = panels + ir::matrix_offset(first, 0, columns);
    const auto copy = [&](auto count) {
      for (std::int64_t column = 0; column < columns; ++column) {
        for (std::int64_t row = 0; row < count; ++row) to[column * ir::kPanelRows + row] = from[row * columns + column];
      }
    };
    rows - first >= kRows ? copy(std::integral_constant<std::int64_t, kRows>()) : copy(rows - first);
  }
}

/// A vector is a matrix of one column. Each piece is looked at for infinities while it is in the cache.
bool write_and_test(std::span<const double> numbers, std::int64_t columns, double* panels) {
  constexpr std::size_t kPieceNumbers = 2048;
  const auto panel = static_cast<std::size_t>(ir::kPanelRows * std::max<std::int64_t>(columns, 1));
  const std::size_t piece = (kPieceNumbers / panel + 1) * panel;
  bool is_finite = true;
  for (std::size_t at = 0; at < numbers.size(); at += piece) {
    const std::span part = numbers.subspan(at, std::min(piece, numbers.size() - at));
    write_matrix(part, columns, panels + at);
    is_finite = is_finite && all_finite(part);
  }
  return is_finite;
}

std::shared_ptr<ir::Block> copy_index(const array::Interface& interface, const SizeValues& sizes, const Given& index) {
  const Size& into = interface.sizes[index.input->into];
  const std::int64_t extent = ir::evaluate(into, sizes);
  if (extent > kMostGroups)
    refuse(index, "points into {} = {} elements, but the limit for an index is {}", into.to_string(), extent,
           kMostGroups);
  const std::vector<double>& values = index.array->values;
  auto block = std::make_shared<ir::Block>(values.size(), sizeof(ir::BoundIndex));
  const std::size_t good = write_index(values, index.input->from, extent, block->data<ir::BoundIndex>());
  if (good < values.size()) refuse_index(interface, sizes, index, good);
  return block;
}

}  // namespace

InputWriter::InputWriter(const ir::Signature& signature, const ir::Input& input, const SizeValues& sizes, int from)
    : role_(input.role),
      count_(ir::evaluate(signature.sizes[input.size], sizes)),
      offset_(ir::evaluate(input.origin->view.offset, sizes)),
      has_source_(input.origin->kind != ir::Origin::Kind::Positions),
      from_(from) {
  const std::int64_t extent = ir::evaluate(signature.sizes[input.extent], sizes);
  if (role_ == Role::Matrix) {
    columns_ = extent;
    count_ = ir::evaluate(signature.sizes[input.size] * signature.sizes[input.extent], sizes);
  }
  if (role_ == Role::Index && extent > kMostGroups && input.origin->kind != ir::Origin::Kind::Declared) {
    throw data_error("an array of {} = {} elements must be gathered from, but the limit for an index is {}",
                     signature.sizes[input.extent].to_string(), extent, kMostGroups);
  }
  for (const auto& [length, stride] : input.origin->view.axes)
    axes_.push_back({ir::evaluate(length, sizes), ir::evaluate(stride, sizes)});
  if (axes_.empty()) axes_.push_back({count_, 1});
  is_in_order_ = axes_.size() == 1 && axes_[0].stride == 1;
}

std::size_t InputWriter::bytes() const {
  return static_cast<std::size_t>(count_) * (role_ == Role::Index ? sizeof(ir::BoundIndex) : sizeof(double));
}

std::shared_ptr<ir::Block> InputWriter::allocate() const {
  if (role_ == Role::Index) return std::make_shared<ir::Block>(count_, sizeof(ir::BoundIndex));
  const std::int64_t panel = role_ == Role::Matrix ? ir::kPanelRows * std::max<std::int64_t>(columns_, 1) : 1;
  return std::make_shared<ir::Block>((count_ + panel - 1) / panel * panel);
}

template <class Put>
void InputWriter::walk(std::size_t axis, std::int64_t position, std::int64_t& written, const Put& put) const {
  const auto [length, stride] = axes_[axis];
  if (axis + 1 < axes_.size()) {
    for (std::int64_t k = 0; k < length; ++k) walk(axis + 1, position + k * stride, written, put);
    return;
  }
  const std::int64_t first = std::exchange(written, written + length);
  for (std::int64_t k = 0; k < length; ++k) put(first + k, position + k * stride);
}

void InputWriter::write(std::span<const double> source, const ir::Block& block) const {
  if (count_ == 0) return;
  if (has_source_ && is_in_order_ && role_ != Role::Index && from_ == 0)
    return write_matrix(source.subspan(offset_, count_), columns_, block.data());
  const auto fill = [&](const auto& put) {
    std::int64_t written = 0;
    if (!has_source_)
      return walk(0, offset_, written, [&](std::int64_t to, std::int64_t at) { put(to, static_cast<double>(at)); });
    walk(0, offset_, written, [&](std::int64_t to, std::int64_t at) { put(to, source[at] - from_); });
  };
  double* const numbers = block.data();
  if (role_ == Role::Index) {
    fill([entries = block.data<ir::BoundIndex>()](std::int64_t to, double x) {
      entries[to] = static_cast<ir::BoundIndex>(x);
    });
  } else if (role_ == Role::Matrix) {
    fill([&](std::int64_t to, double x) { numbers[ir::matrix_offset(to / columns_, to % columns_, columns_)] = x; });
  } else {
    fill([&](std::int64_t to, double x) { numbers[to] = x; });
  }
}

std::vector<double> InputWriter::read(const ir::Block& block) const {
  std::vector<double> values(count_);
  for (std::int64_t at = 0; at < count_; ++at) {
    const std::int64_t place = role_ == Role::Matrix ? ir::matrix_offset(at / columns_, at % columns_, columns_) : at;
    values[at] = role_ == Role::Index ? block.data<ir::BoundIndex>()[at] + from_ : block.data()[place];
  }
  return values;
}

std::size_t write_index(std::span<const double> values, int from, std::int64_t extent, ir::BoundIndex* entries) {
  const double low = from;
  const auto high = static_cast<double>(extent + from);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const double value = values[at];
    if (!(value >= low && value < high)) return at;
    const auto whole = static_cast<ir::BoundIndex>(value);
    if (whole != value) return at;
    entries[at] = whole - from;
  }
  return values.size();
}

CopiedInputs copy_inputs(const array::Interface& interface, const ir::Signature& signature, const ir::InputSet& wanted,
                         const SizeValues& sizes, const ResolvedInputs& data) {
  std::vector<const Array*> arrays;
  arrays.reserve(interface.inputs.size());
  for (const array::Declaration& declared : interface.inputs)
    arrays.push_back(declared.varies() ? nullptr : &checked_array(interface, sizes, declared, data));

  std::vector<std::pair<std::size_t, InputWriter>> writers;
  double bytes = 0;
  for (std::size_t k = 0; k < signature.inputs.size(); ++k) {
    const ir::Input& input = signature.inputs[k];
    const bool is_declared_index = k < arrays.size() && input.role == Role::Index;
    if (!input.origin || input.origin->kind == ir::Origin::Kind::Computed ||
        (!wanted.contains(k) && !is_declared_index))
      continue;
    const int from =
        input.origin->kind == ir::Origin::Kind::Declared ? interface.inputs[input.origin->declaration].from : 0;
    bytes += static_cast<double>(writers.emplace_back(k, InputWriter(signature, input, sizes, from)).second.bytes());
  }
  os::require_memory(bytes, [] { return "the model's copy of the data"; });

  // A declared index comes before its views, which rely on its check.
  CopiedInputs copied{Inputs(signature.inputs.size()), {}};
  for (const auto& [k, writer] : writers) {
    const ir::Input& input = signature.inputs[k];
    if (k < arrays.size() && input.role == Role::Index) {
      copied.inputs[k] = copy_index(interface, sizes, {&interface.inputs[k], arrays[k]});
      continue;
    }
    const bool is_declared = input.origin->kind == ir::Origin::Kind::Declared;
    const auto source = is_declared ? std::span(arrays[input.origin->declaration]->values) : std::span<const double>();
    const bool is_plain = is_declared && interface.inputs[input.origin->declaration].role == Role::Data;
    const std::shared_ptr<ir::Block> block = writer.allocate();
    bool is_finite = true;
    if (is_plain && writer.is_whole(source.size())) {
      is_finite = write_and_test(source, ir::evaluate(signature.sizes[input.extent], sizes), block->data());
    } else {
      writer.write(source, *block);
      is_finite = !is_plain || all_finite({block->data(), block->bytes() / sizeof(double)});
    }
    copied.inputs[k] = block;
    if (!is_finite) copied.not_finite.insert(k);
  }
  return copied;
}

}  // namespace vecfuse::api
