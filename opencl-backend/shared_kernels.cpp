#include "opencl-backend/shared_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "opencl-backend/codegen/syntax.hpp"

namespace vecfuse::opencl {
namespace {

using Passing = Parameter::Passing;

enum Shared : std::uint8_t { Join, SumPieces, SumColumns, Scan };

/// All of these kernels read `from` and write `to`, each from some element on.
KernelSource mapping(std::string name, std::vector<Parameter> parameters, std::string body) {
  parameters.insert(parameters.begin(),
                    {{"from", Type::Real, Passing::Read}, {"from_at"}, {"to", Type::Real, Passing::Write}, {"to_at"}});
  return {{std::move(name), std::move(parameters)}, std::move(body)};
}

Arguments mapping(const View& from, const View& to, Arguments arguments) {
  arguments.insert({{"from", from.memory}, {"from_at", from.at}, {"to", to.memory}, {"to_at", to.at}});
  return arguments;
}

/// A work-group for each result.
KernelSource join_source() {
  const std::string identities = fmt::format("  const real empty_sum = {}, empty_maximum = {};",
                                             identity_literal(ir::Op::Sum), identity_literal(ir::Op::Maximum));
  return mapping("join", {{"parts"}, {"sums"}, {"slots", Type::Real, Passing::Local}}, identities + R"(
  const long result = get_group_id(0);
  const int is_maximum = result >= sums;
  real total = is_maximum ? empty_maximum : empty_sum;
  for (long k = get_local_id(0); k < parts; k += get_local_size(0)) {
    total = combine(is_maximum, total, from[from_at + result * parts + k]);
  }
  total = reduce_group(is_maximum, total, slots);
  if (get_local_id(0) == 0) to[to_at + result] = total;
)");
}

/// A work-item for each Piece of one round.
KernelSource sum_pieces_source() {
  return mapping("sum_pieces",
                 {{"pieces", Type::Int, Passing::Read}, {"begin"}, {"end"}, {"unfinished", Type::Real, Passing::Write}},
                 R"(
  const long piece = begin + get_global_id(0);
  if (piece >= end) return;
  __global const real* const terms = from + from_at + pieces[4 * piece];
  const int count = pieces[4 * piece + 1];
  const long stride = pieces[4 * piece + 2];
  const int segment = pieces[4 * piece + 3];
  reals wide = 0;
  int k = 0;
  for (; k + LANES <= count; k += LANES) wide += LOAD(terms + k * stride);
  real total = reduce_lanes(0, wide);
  for (; k < count; ++k) total += terms[k * stride];
  if (segment < 0) {
    unfinished[piece] = total;
  } else {
    to[to_at + segment] = total;
  }
)");
}

/// A work-item for each part of each column. The strides say how many work-items apart those are.
KernelSource sum_columns_source() {
  return mapping("sum_columns",
                 {{"matrix", Type::Real, Passing::Read},
                  {"matrix_at"},
                  {"rows"},
                  {"columns"},
                  {"parts"},
                  {"column_stride"},
                  {"part_stride"},
                  {"guarded"}},
                 R"(
  const long item = get_global_id(0);
  if (item >= columns * parts) return;
  const long column = item / column_stride % columns;
  const long part = item / part_stride % parts;
  __global const real* const entries = matrix + matrix_at + column * PANEL;
  const long end = end_row(part, rows);
  long i = first_row(part);
  reals wide = 0;
  for (; i + LANES <= end; i += LANES * row_step(parts)) {
    const reals a = LOAD(entries + matrix_row(i, columns));
    const reals b = LOAD(from + from_at + i);
    wide += guarded ? ((a != (reals)0) & (b != (reals)0) ? a * b : (reals)0) : a * b;
  }
  real total = reduce_lanes(0, wide);
  for (; i < end; ++i) {
    const real a = entries[matrix_row(i, columns)];
    const real b = from[from_at + i];
    total += guarded && (a == 0 || b == 0) ? 0 : a * b;
  }
  to[to_at + column * parts + part] = total;
)");
}

/// A work-group for each tile of rows, and `run` rows for each work-item. With `totals_only` it writes each tile's sum.
/// Or else it writes the running sums, given in `carries` those of the tiles' sums.
KernelSource scan_source() {
  return mapping("scan",
                 {{"carries", Type::Real, Passing::Read},
                  {"rows"},
                  {"run"},
                  {"reverse"},
                  {"totals_only"},
                  {"slots", Type::Real, Passing::Local}},
                 R"(
  const int item = get_local_id(0);
  const int items = get_local_size(0);
  const long tile = get_group_id(0);
  const long begin = get_global_id(0) * run;
  const long end = min(begin + run, rows);
  real own = 0;
  for (long i = begin; i < end; ++i) own += from[from_at + (reverse ? rows - 1 - i : i)];
  slots[item] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int distance = 1; distance < items; distance *= 2) {
    if (item >= distance) own += slots[item - distance];
    barrier(CLK_LOCAL_MEM_FENCE);
    slots[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (totals_only) {
    if (item == items - 1) to[to_at + tile] = own;
  } else {
    real total = 0;
    if (tile > 0) total += carries[tile - 1];
    if (item > 0) total += slots[item - 1];
    for (long i = begin; i < end; ++i) {
      const long row = reverse ? rows - 1 - i : i;
      total += from[from_at + row];
      to[to_at + row] = total;
    }
  }
)");
}

}  // namespace

const std::vector<Kernel>& SharedKernels::get() {
  const std::scoped_lock lock(mutex_);
  if (kernels_.empty()) {
    kernels_ =
        build_kernels(context_, std::vector{join_source(), sum_pieces_source(), sum_columns_source(), scan_source()});
  }
  return kernels_;
}

Memory Sequence::allocate(std::int64_t count, std::string_view what) {
  Memory memory = context_.allocate(Type::Real, count, what);
  scratch_bytes_ += count * context_.style().bytes(Type::Real);
  return memory;
}

void Sequence::launch(const Kernel& kernel, std::int64_t groups, Arguments arguments) {
  if (groups != 0) launches_.emplace_back(context_, kernel, groups, std::move(arguments));
}

View Sequence::partials(const View& to, std::int64_t count, std::int64_t parts) {
  return parts == 1 ? to : View{allocate(count * parts, "a reduction")};
}

void Sequence::join(const View& partials, const View& to, std::int64_t count, std::int64_t parts, std::int64_t sums) {
  if (parts != 1) launch(shared_.get()[Join], count, mapping(partials, to, {{"parts", parts}, {"sums", sums}}));
}

void Sequence::sum_segments(const View& from, const View& to, const Packed& pieces) {
  const Kernel& kernel = shared_.get()[SumPieces];
  const std::vector<std::int64_t>& rounds = pieces.starts;
  // The pieces of the last round all finish their segments.
  const View unfinished{allocate(rounds.size() > 1 ? rounds[rounds.size() - 2] : 0, "a scatter-add")};
  for (std::size_t k = 0; k + 1 < rounds.size(); ++k) {
    launch(kernel, divide_up(rounds[k + 1] - rounds[k], kernel.work_group),
           mapping(k == 0 ? from : unfinished, to,
                   {{"pieces", pieces.memory},
                    {"begin", rounds[k]},
                    {"end", rounds[k + 1]},
                    {"unfinished", unfinished.memory}}));
  }
}

void Sequence::sum_columns(const View& from, const View& to, const View& matrix, std::int64_t rows,
                           std::int64_t columns, bool guarded) {
  // A GPU wants many work-items, but one work-group has to join the parts of each column.
  constexpr std::int64_t kFewestRows = 16;
  constexpr std::int64_t kMostParts = 16384;
  const Style& style = context_.style();
  const std::int64_t parts = std::max<std::int64_t>(
      1, style.contiguous ? divide_up(rows, style.run()) : std::min(divide_up(rows, kFewestRows), kMostParts));
  const Kernel& kernel = shared_.get()[SumColumns];
  const View sums = partials(to, columns, parts);
  // On a CPU the columns of some rows follow one another, while those rows are in the cache.
  launch(kernel, divide_up(columns * parts, kernel.work_group),
         mapping(from, sums,
                 {{"matrix", matrix.memory},
                  {"matrix_at", matrix.at},
                  {"rows", rows},
                  {"columns", columns},
                  {"parts", parts},
                  {"column_stride", style.contiguous ? 1 : parts},
                  {"part_stride", style.contiguous ? columns : 1},
                  {"guarded", guarded}}));
  join(sums, to, columns, parts, columns);
}

void Sequence::scan(const View& from, const View& to, std::int64_t rows, bool reverse) {
  const Kernel& kernel = shared_.get()[Scan];
  const Style& style = context_.style();
  // One row each, for coalesced reads, unless the work-group is so small that there would be many levels.
  const std::int64_t run = style.contiguous ? style.run() : divide_up(style.run(), kernel.work_group);
  const std::int64_t tiles = divide_up(rows, run * kernel.work_group);
  const auto pass = [&](const View& into, const Memory& carries, bool totals_only) {
    launch(
        kernel, tiles,
        mapping(
            from, into,
            {{"carries", carries}, {"rows", rows}, {"run", run}, {"reverse", reverse}, {"totals_only", totals_only}}));
  };
  const View carries{allocate(tiles, "a running sum")};
  if (tiles > 1) {
    const View totals{allocate(tiles, "a running sum")};
    pass(totals, carries.memory, true);
    scan(totals, carries, tiles, false);
  }
  pass(to, carries.memory, false);
}

}  // namespace vecfuse::opencl
