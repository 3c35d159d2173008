#include "jit/codegen/products.hpp"

#include "ir/plan/backend.hpp"

namespace vecfuse::jit {
namespace {

/// `state = body(entries, state)` for each column, where `entries` points to the rows' part of it. See
/// ir::matrix_offset. Pointers that move on take fewer instructions here than a counter would.
Values for_each_column(const Mapping& matrix, llvm::Value* first, Values state,
                       llvm::function_ref<Values(llvm::Value*, Values)> body) {
  Writer& writer = matrix.writer;
  llvm::Value* rows = writer.integer(ir::kPanelRows);
  llvm::Value* panel = writer.CreateMul(writer.CreateAnd(first, writer.integer(-ir::kPanelRows)), matrix.extent);
  llvm::Value* within = writer.CreateAnd(first, writer.integer(ir::kPanelRows - 1));
  llvm::Value* start = writer.at(matrix.map, writer.CreateAdd(panel, within));
  llvm::Value* end = writer.CreateGEP(writer.getDoubleTy(), start, writer.CreateMul(matrix.extent, rows));
  return writer.loop(start, end, rows, std::move(state), body);
}

/// `total` may be null for none.
llvm::Value* add_product(Writer& writer, bool guarded, llvm::Value* total, llvm::Value* a, llvm::Value* b) {
  if (total != nullptr && !guarded) return writer.evaluate(ir::Op::MulAdd, {a, b, total});
  llvm::Value* product = writer.evaluate(guarded ? ir::Op::GuardedMul : ir::Op::Mul, {a, b});
  return total != nullptr ? writer.CreateFAdd(total, product) : product;
}

/// Guards take four times as long, and matter only where the plain products come to NaN.
llvm::Value* guarded_if_need_be(const Mapping& product, llvm::Value* plain,
                                llvm::function_ref<llvm::Value*()> with_guards) {
  if (!product.guarded) return plain;
  Writer& writer = product.writer;
  llvm::Value* folded = writer.narrow(plain, product.native_lanes);
  return writer.if_any(writer.CreateFCmpUNO(folded, folded), plain, with_guards);
}

Values sums_over_columns(Products products, llvm::Value* first, int lanes, bool guards) {
  Writer& writer = products.front()->writer;
  const std::size_t count = products.size();
  Values state(count, writer.number(0, lanes));
  for (const Mapping* product : products) state.push_back(product->whole);
  state = for_each_column(*products.front(), first, std::move(state), [&](llvm::Value* entries, Values now) {
    llvm::Value* column = writer.load(entries, lanes);
    for (std::size_t k = 0; k < count; ++k) {
      llvm::Value*& factor = now[count + k];
      now[k] = add_product(writer, guards, now[k], column, writer.splat(writer.load(factor), lanes));
      factor = writer.at(factor, writer.integer(1));
    }
    return now;
  });
  state.resize(count);
  return state;
}

/// One register of partial sums. Its chains are short and start from nothing, so that few columns do not wait for
/// their last panel.
llvm::Value* sums_over_rows(const Mapping& product, llvm::Value* column, llvm::Value* vector, bool guards) {
  constexpr int kLongestChain = 4;
  Writer& writer = product.writer;
  const int lanes = product.native_lanes;
  const int rows = Writer::lanes_of(vector);
  llvm::Value* total = nullptr;
  for (int row = 0; row < rows;) {
    llvm::Value* chain = nullptr;
    for (int link = 0; link < kLongestChain && row < rows; ++link, row += lanes) {
      llvm::Value* entries = writer.lanes_from(column, row, lanes);
      chain = add_product(writer, guards, chain, entries, writer.lanes_from(vector, row, lanes));
    }
    total = total != nullptr ? writer.CreateFAdd(total, chain) : chain;
  }
  return total;
}

}  // namespace

Values mat_vec(Products products, llvm::Value* first, int lanes) {
  Values sums = sums_over_columns(products, first, lanes, false);
  for (std::size_t k = 0; k < products.size(); ++k) {
    sums[k] = guarded_if_need_be(*products[k], sums[k],
                                 [&] { return sums_over_columns(products.subspan(k, 1), first, lanes, true).front(); });
  }
  return sums;
}

void vec_mat(Products products, llvm::Value* first, const Values& vectors) {
  Writer& writer = products.front()->writer;
  Values lane_sums;
  for (const Mapping* product : products) lane_sums.push_back(product->lane_sums);
  for_each_column(*products.front(), first, std::move(lane_sums), [&](llvm::Value* entries, Values places) {
    llvm::Value* column = writer.load(entries, Writer::lanes_of(vectors.front()));
    for (std::size_t k = 0; k < products.size(); ++k) {
      const Mapping& product = *products[k];
      const auto sums = [&](bool guards) { return sums_over_rows(product, column, vectors[k], guards); };
      writer.add_to(places[k], guarded_if_need_be(product, sums(false), [&] { return sums(true); }));
      places[k] = writer.at(places[k], writer.integer(product.native_lanes));
    }
    return places;
  });
}

void prefetch_rows(const Mapping& product, llvm::Value* first, int count) {
  // The hardware does as well on the long runs of a wider matrix.
  constexpr int kMostColumns = 32;
  Writer& writer = product.writer;
  llvm::Value* start = writer.CreateGEP(writer.getDoubleTy(), product.map, writer.CreateMul(first, product.extent));
  llvm::Value* columns = writer.minimum(product.extent, writer.integer(kMostColumns));
  llvm::Value* end = writer.CreateGEP(writer.getDoubleTy(), start, writer.CreateMul(columns, writer.integer(count)));
  writer.loop(start, end, writer.integer(count), {}, [&](llvm::Value* at, Values none) {
    for (int ahead = 0; ahead < count; ahead += ir::Block::kLineDoubles) writer.prefetch(at, ahead, false);
    return none;
  });
}

}  // namespace vecfuse::jit
