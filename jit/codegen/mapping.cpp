#include "jit/codegen/mapping.hpp"

#include "ir/plan/backend.hpp"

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

/// The lanes whose entries differ from the first one's.
llvm::Value* stray_lanes(const Mapping& mapping, llvm::Value* first, int lanes) {
  Writer& writer = mapping.writer;
  llvm::Type* type = writer.getIntNTy(8 * sizeof(ir::BoundIndex));
  llvm::Value* entries = writer.CreateInBoundsGEP(type, mapping.map, first);
  llvm::Value* all =
      writer.CreateAlignedLoad(llvm::FixedVectorType::get(type, lanes), entries, llvm::Align::Of<ir::BoundIndex>());
  // Volatile, or it would be taken out of the vector, which is slower than a load.
  return writer.CreateICmpNE(all, writer.splat(writer.CreateLoad(type, entries, /*isVolatile=*/true), lanes));
}

/// Scalar loads: the gather instructions are at best as fast, and on many CPUs much slower.
llvm::Value* gather_each_lane(const Mapping& mapping, llvm::Value* first, int lanes) {
  Writer& writer = mapping.writer;
  llvm::Value* result = llvm::PoisonValue::get(writer.doubles(lanes));
  for (int lane = 0; lane < lanes; ++lane) {
    llvm::Value* element = writer.load(writer.at(mapping.whole, index_entry(mapping, first, lane)));
    result = lanes == 1 ? element : writer.CreateInsertElement(result, element, lane);
  }
  return result;
}

void scatter_each_lane(const Mapping& mapping, llvm::Value* first, llvm::Value* values) {
  Writer& writer = mapping.writer;
  // Read before the first store, the entries are the very loads that a gather by the same index has made.
  Values elements;
  for (int lane = 0; lane < Writer::lanes_of(values); ++lane) elements.push_back(index_entry(mapping, first, lane));
  for (int lane = 0; lane < Writer::lanes_of(values); ++lane) {
    llvm::Value* element = elements[lane];
    llvm::Value* address = mapping.lane_sums != nullptr
                               ? writer.at(lane_sums_of(mapping, element), writer.integer(lane % mapping.native_lanes))
                               : writer.CreateGEP(writer.getDoubleTy(), mapping.whole, element);  // It may be a window.
    writer.add_to(address, writer.lanes_from(values, lane, 1));
  }
}

}  // namespace

llvm::Value* Mapping::gather(llvm::Value* first, int lanes, bool is_full) const {
  const auto each_lane = [&] { return gather_each_lane(*this, first, lanes); };
  if (!is_uniform || !is_full || lanes == 1) return each_lane();
  llvm::Value* shared = writer.splat(gather_each_lane(*this, first, 1), lanes);
  return writer.if_any(stray_lanes(*this, first, lanes), shared, each_lane);
}

void Mapping::scatter_add(llvm::Value* first, llvm::Value* values, bool is_full) const {
  const int lanes = Writer::lanes_of(values);
  if (!is_uniform || !is_full || lanes == 1) return scatter_each_lane(*this, first, values);
  llvm::Value* left = writer.if_any(stray_lanes(*this, first, lanes), values, [&] {
    scatter_each_lane(*this, first, values);
    return writer.number(0, lanes);
  });
  if (lane_sums == nullptr) return scatter_each_lane(*this, first, writer.narrow(left, 1));
  writer.add_to(lane_sums_of(*this, index_entry(*this, first, 0)), writer.narrow(left, native_lanes));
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
