#include "jit/mapping.hpp"

#include <algorithm>

#include "ir/backend.hpp"

namespace vecfuse::jit {
namespace {

/// Past the last row an index reads as 0, which is in range.
llvm::Value* index_entry(const Mapping& mapping, llvm::Value* first, int lane) {
  Writer& writer = mapping.writer;
  llvm::Type* type = writer.getIntNTy(8 * sizeof(ir::BoundIndex));
  llvm::Value* entries = writer.CreateInBoundsGEP(type, mapping.map, first);
  return writer.CreateZExt(writer.CreateLoad(type, writer.CreateConstInBoundsGEP1_64(type, entries, lane)),
                           writer.getInt64Ty());
}

llvm::Value* lane_sums_of(const Mapping& mapping, llvm::Value* element) {
  Writer& writer = mapping.writer;
  return writer.at(mapping.lane_sums, writer.CreateMul(element, writer.integer(mapping.native_lanes)));
}

/// Gives the address of the rows' entries in a column. See ir::matrix_offset.
auto matrix_columns(const Mapping& mapping, llvm::Value* first) {
  Writer& writer = mapping.writer;
  llvm::Value* panel = writer.CreateMul(writer.CreateAnd(first, writer.integer(-ir::kPanelRows)), mapping.extent);
  llvm::Value* within = writer.CreateAnd(first, writer.integer(ir::kPanelRows - 1));
  llvm::Value* start = writer.at(mapping.map, writer.CreateAdd(panel, within));
  return [&writer, start](llvm::Value* column) {
    return writer.at(start, writer.CreateMul(column, writer.integer(ir::kPanelRows)));
  };
}

/// `total` may be null for none.
llvm::Value* add_product(Writer& writer, bool guarded, llvm::Value* total, llvm::Value* a, llvm::Value* b) {
  if (total != nullptr && !guarded) return writer.evaluate(ir::Op::MulAdd, {a, b, total});
  llvm::Value* product = writer.evaluate(guarded ? ir::Op::GuardedMul : ir::Op::Mul, {a, b});
  return total != nullptr ? writer.CreateFAdd(total, product) : product;
}

/// Guards take four times as long, and matter only where the plain products come to NaN.
llvm::Value* guarded_if_need_be(const Mapping& mapping, llvm::function_ref<llvm::Value*(bool guarded)> products) {
  Writer& writer = mapping.writer;
  llvm::Value* plain = products(false);
  if (!mapping.guarded) return plain;
  llvm::Value* folded = writer.narrow(plain, mapping.native_lanes);
  return writer.if_any(writer.CreateFCmpUNO(folded, folded), plain, [products] { return products(true); });
}

}  // namespace

/// Scalar loads: the gather instructions are at best as fast, and on many CPUs much slower.
llvm::Value* Mapping::gather(llvm::Value* first, int lanes) const {
  llvm::Value* result = llvm::PoisonValue::get(writer.doubles(lanes));
  for (int lane = 0; lane < lanes; ++lane) {
    llvm::Value* element = writer.load(writer.at(whole, index_entry(*this, first, lane)));
    result = lanes == 1 ? element : writer.CreateInsertElement(result, element, lane);
  }
  return result;
}

void Mapping::scatter_add(llvm::Value* first, llvm::Value* values) const {
  for (int lane = 0; lane < Writer::lanes_of(values); ++lane) {
    llvm::Value* element = index_entry(*this, first, lane);
    llvm::Value* address = lane_sums != nullptr
                               ? writer.at(lane_sums_of(*this, element), writer.integer(lane % native_lanes))
                               : writer.CreateGEP(writer.getDoubleTy(), whole, element);  // It may be a window.
    writer.add_to(address, writer.lanes_from(values, lane, 1));
  }
}

llvm::Value* Mapping::mat_vec(llvm::Value* first, int lanes) const {
  const auto entries = matrix_columns(*this, first);
  return guarded_if_need_be(*this, [&](bool guards) {
    const auto add_column = [&](llvm::Value* column, const Values& total) {
      llvm::Value* factor = writer.splat(writer.load(writer.at(whole, column)), lanes);
      return Values{add_product(writer, guards, total[0], writer.load(entries(column), lanes), factor)};
    };
    return writer.loop(writer.integer(0), extent, writer.integer(1), {writer.number(0, lanes)}, add_column)[0];
  });
}

void Mapping::vec_mat(llvm::Value* first, llvm::Value* values) const {
  const auto entries = matrix_columns(*this, first);
  const int half = Writer::lanes_of(values) / 2;
  writer.repeat(extent, [&](llvm::Value* column) {
    // Two short chains that start from nothing, so that few columns do not wait for their last panel.
    const auto products = [&](bool guards) {
      std::array<llvm::Value*, 2> chains{};
      for (int row = 0; row < 2 * half; row += native_lanes) {
        llvm::Value* entry = writer.load(writer.at(entries(column), writer.integer(row)), native_lanes);
        llvm::Value*& chain = chains[row / half];
        chain = add_product(writer, guards, chain, entry, writer.lanes_from(values, row, native_lanes));
      }
      return writer.CreateFAdd(chains[0], chains[1]);
    };
    writer.add_to(lane_sums_of(*this, column), guarded_if_need_be(*this, products));
  });
}

void Mapping::prefetch_rows(llvm::Value* first, int count) const {
  // The hardware does as well on the long runs of a wider matrix.
  constexpr int kMostColumns = 32;
  llvm::Value* start = writer.CreateGEP(writer.getDoubleTy(), map, writer.CreateMul(first, extent));
  llvm::Value* end = writer.CreateMul(writer.minimum(extent, writer.integer(kMostColumns)), writer.integer(count));
  writer.loop(writer.integer(0), end, writer.integer(count), {}, [&](llvm::Value* at, Values none) {
    for (int ahead = 0; ahead < count; ahead += ir::Block::kLineDoubles) {
      writer.prefetch(writer.CreateGEP(writer.getDoubleTy(), start, at), ahead, false);
    }
    return none;
  });
}

void Mapping::clear_lanes() const {
  writer.repeat(extent, [this](llvm::Value* element) {
    writer.store(writer.number(0, native_lanes), lane_sums_of(*this, element));
  });
}

void Mapping::add_up_lanes() const {
  writer.repeat(extent, [this](llvm::Value* element) {
    writer.add_to(writer.at(whole, element), writer.narrow(writer.load(lane_sums_of(*this, element), native_lanes), 1));
  });
}

}  // namespace vecfuse::jit
