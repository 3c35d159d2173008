#include "opencl-backend/codegen/stage_kernels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "opencl-backend/codegen/syntax.hpp"

namespace vecfuse::opencl {
namespace {

using ir::NodeId;
using ir::Op;
using Action = ir::Step::Action;
using Passing = Parameter::Passing;

/// Up to this many rows, a second copy of the loop in vectors only costs time to compile.
constexpr std::int64_t kShortLoop = 32;

/// Variables are named after their nodes: s for a scalar, v for a row's value, and t for a running total (w for the
/// one in vectors).
class StageWriter {
 public:
  StageWriter(const ir::Plan& plan, const ir::Stage& stage, const Style& style, DeviceLayout& layout)
      : program_(plan.program), stage_(stage), style_(style), layout_(layout) {}

  StageCode write(std::size_t number) {
    const bool is_serial = stage_.kind == ir::Stage::Kind::Scalar;
    if (stage_.kind == ir::Stage::Kind::PrefixSum) {
      const NodeId id = stage_.steps.front().node;
      epilogues_.push_back({id, layout_.place(program_[id].args[0]), layout_.place(id)});
    } else if (is_serial) {
      write_scalars();
    } else {
      write_loop();
    }
    if (body_.empty()) return {std::nullopt, std::move(epilogues_)};
    Signature signature{fmt::format("{}_{}", is_serial ? "scalars" : "loop", number), std::move(parameters_)};
    return {KernelSource{std::move(signature), head_ + body_, is_serial}, std::move(epilogues_)};
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_.append(2 * depth_, ' ').append(fmt::format(format, std::forward<Args>(args)...)).push_back('\n');
  }

  /// Gives the name, having made sure that the kernel has this parameter.
  std::string use(const Parameter& parameter) {
    if (declared_.insert(parameter.name).second) parameters_.push_back(parameter);
    return parameter.name;
  }

  /// The same for a constant at the head of the kernel.
  std::string define(std::string_view type, std::string name, const std::string& value) {
    if (declared_.insert(name).second) head_ += fmt::format("  {} const {} = {};\n", type, name, value);
    return name;
  }

  std::string table_entry(const Location& location) {
    return fmt::format("{}[{}]", use({"table", Type::Long, Passing::Read}), layout_.entry(location));
  }

  std::string size(ir::SizeId id) {
    const Size& known = program_.sizes[id];
    if (known.is_constant()) return std::to_string(known.constant());
    return define("long", fmt::format("n{}", id), table_entry({.offset = id}));
  }
  std::string extent(const ir::Node& user) { return size(program_.input_of(user.args[1]).extent); }

  std::string pointer(const Location& location) {
    const Parameter& packed_buffer = layout_.packed_buffers()[location.packed_buffer].parameter;
    return define(fmt::format("__global {}{}*", packed_buffer.passing == Passing::Read ? "const " : "",
                              style_.name(packed_buffer.type)),
                  fmt::format("p{}", layout_.entry(location)),
                  fmt::format("{} + {}", use(packed_buffer), table_entry(location)));
  }
  std::string pointer(NodeId id) { return pointer(layout_.place(id)); }

  std::string slot(NodeId id) {
    const Passing passing = stage_.kind == ir::Stage::Kind::Scalar ? Passing::Write : Passing::Read;
    return fmt::format("{}[{}]", use({"scalars", Type::Real, passing}), layout_.slot(id));
  }

  std::string scalar(NodeId id) {
    std::string name = fmt::format("s{}", id);
    if (declared_.contains(name)) return name;
    const ir::Node& node = program_[id];
    if (node.op == Op::Constant) return define("real", name, literal(node.constant(), style_.precision));
    if (node.op == Op::Count) return define("real", name, size(node.counted()));
    return define("real", name, layout_.is_at_hand(id) ? pointer(id) + "[0]" : slot(id));
  }

  std::string_view type() const { return lanes_ == 1 ? "real" : "reals"; }

  /// Of type().
  std::string value(NodeId id) {
    if (!program_[id].is_scalar()) return fmt::format("v{}", id);
    return lanes_ == 1 ? scalar(id) : fmt::format("(reals)({})", scalar(id));
  }

  std::string elementwise(const ir::Node& node) {
    std::array<std::string, 3> operands;
    for (std::size_t k = 0; k < node.operands().size(); ++k) operands[k] = value(node.args[k]);
    return expression(node.op, type(), operands[0], operands[1], operands[2]);
  }

  void write_scalars() {
    for (const auto [action, id] : stage_.steps) {
      if (layout_.is_at_hand(id)) continue;
      if (action == Action::Store) {
        line("{}[0] = s{};", pointer(id), id);
        continue;
      }
      // No value is const: Clang would try to fold each chain of them, by a recursion as deep as the chain.
      line("real s{} = {};", id, action == Action::Load ? pointer(id) + "[0]" : elementwise(program_[id]));
      declared_.insert(fmt::format("s{}", id));
      if (layout_.has_slot(id)) line("{} = s{};", slot(id), id);
    }
  }

  bool is_maximum(NodeId id) const { return ir::join_op(program_[id].op) == Op::Max; }

  void write_loop() {
    const std::vector<NodeId> totals = totals_of(program_, stage_);
    for (const NodeId id : ir::reductions_in(program_, stage_, false)) {
      const ir::Node& node = program_[id];
      epilogues_.push_back({id, layout_.staging(stage_.size, epilogues_.size()), layout_.place(id),
                            node.op == Op::VecMat ? layout_.place(node.args[1]) : Location{}});
    }

    line("long i = first_row(get_global_id(0));");
    line("const long end = end_row(get_global_id(0), {});", use({"rows"}));
    for (const NodeId id : totals) line("real t{} = {};", id, identity_literal(program_[id].op));
    const Size& rows = program_.sizes[stage_.size];
    if (style_.lanes > 1 && !(rows.is_constant() && rows.constant() <= kShortLoop)) {
      for (const NodeId id : totals) line("reals w{} = t{};", id, id);
      write_rows(style_.lanes, "for (; i + LANES <= end; i += LANES)");
      for (const NodeId id : totals) line("t{0} = reduce_lanes({1:d}, w{0});", id, is_maximum(id));
    }
    write_rows(1, "for (; i < end; i += row_step(get_global_size(0)))");
    if (!totals.empty()) write_group_totals(totals);
  }

  void write_rows(int lanes, std::string_view loop) {
    lanes_ = lanes;
    line("{} {{", loop);
    ++depth_;
    for (const auto [action, id] : stage_.steps) {
      switch (action) {
        case Action::Load: line("{} v{} = {};", type(), id, load(pointer(id) + " + i")); break;
        case Action::Compute: compute(id); break;
        case Action::Store: store(value(id), pointer(id)); break;
        case Action::Reduce: reduce(id); break;
      }
    }
    --depth_;
    line("}}");
  }

  std::string load(const std::string& from) const { return fmt::format("{}({})", lanes_ == 1 ? "*" : "LOAD", from); }

  void store(const std::string& what, const std::string& to) {
    if (lanes_ == 1) {
      line("{}[i] = {};", to, what);
    } else {
      line("STORE({}, {} + i);", what, to);
    }
  }

  void compute(NodeId id) {
    const ir::Node& node = program_[id];
    if (node.op == Op::MatVec) {
      multiply_matrix(id);
    } else if (node.op == Op::Gather) {
      std::vector<std::string> elements(lanes_);
      for (int k = 0; k < lanes_; ++k) {
        elements[k] = fmt::format("{}[{}[i + {}]]", pointer(node.args[0]), pointer(node.args[1]), k);
      }
      line("{0} v{1} = ({0})({2});", type(), id, fmt::join(elements, ", "));
    } else {
      line("{} v{} = {};", type(), id, node.op == Op::Broadcast ? value(node.args[0]) : elementwise(node));
    }
  }

  void multiply_matrix(NodeId id) {
    const ir::Node& node = program_[id];
    const std::string columns = extent(node);
    line("{} v{} = 0;", type(), id);
    line("for (long k = 0; k < {}; ++k) {{", columns);
    line("  const {} entry = {};", type(),
         load(fmt::format("{} + matrix_row(i, {}) + k * PANEL", pointer(node.args[1]), columns)));
    line("  const {} factor = {}[k];", type(), pointer(node.args[0]));
    line("  v{} += {};", id, expression(node.guarded() ? Op::GuardedMul : Op::Mul, type(), "entry", "factor"));
    line("}}");
  }

  void reduce(NodeId id) {
    const ir::Node& node = program_[id];
    const std::string term = value(node.args[0]);
    if (node.is_scalar()) {
      const std::string total = fmt::format("{}{}", lanes_ == 1 ? 't' : 'w', id);
      line("{} = {};", total,
           node.op == Op::Dot ? expression(Op::MulAdd, type(), term, value(node.args[1]), total)
                              : expression(ir::join_op(node.op), type(), total, term));
      return;
    }
    const std::string staging = pointer(std::ranges::find(epilogues_, id, &Epilogue::node)->from);
    if (node.op == Op::VecMat) {
      store(term, staging);
      return;
    }
    // Each row has a position of its own, in the order of the index, so no two work-items meet.
    const std::string positions = pointer(layout_.positions(node.args[1]));
    for (int k = 0; k < lanes_; ++k) {
      line("{}[{}[i + {}]] = {}{};", staging, positions, k, term, lanes_ == 1 ? "" : fmt::format(".s{}", k));
    }
  }

  /// As a loop, since drivers for CPUs take long to compile each barrier.
  void write_group_totals(const std::vector<NodeId>& totals) {
    const auto sums = std::ranges::count_if(totals, [this](NodeId id) { return !is_maximum(id); });
    line("const real own[] = {{t{}}};", fmt::join(totals, ", t"));
    line("for (int k = 0; k < {}; ++k) {{", totals.size());
    line("  const real total = reduce_group(k >= {}, own[k], {});", sums, use({"slots", Type::Real, Passing::Local}));
    use({"totals", Type::Real, Passing::Write});
    use({"totals_at"});
    line("  if (get_local_id(0) == 0) totals[totals_at + k * get_num_groups(0) + get_group_id(0)] = total;");
    line("}}");
  }

  const ir::Program& program_;
  const ir::Stage& stage_;
  const Style& style_;
  DeviceLayout& layout_;

  std::vector<Parameter> parameters_;
  std::vector<Epilogue> epilogues_;
  std::set<std::string> declared_;
  std::string head_;
  std::string body_;
  std::size_t depth_ = 1;
  int lanes_ = 1;  ///< Of the loop being written.
};

}  // namespace

StageCode write_stage(const ir::Plan& plan, std::size_t stage, const Style& style, DeviceLayout& layout) {
  return StageWriter(plan, plan.stages[stage], style, layout).write(stage);
}

}  // namespace vecfuse::opencl
