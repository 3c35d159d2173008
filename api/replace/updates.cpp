#include "api/replace/updates.hpp"

#include <algorithm>

#include "api/bind/bind.hpp"
#include "interp/backends.hpp"
#include "ir/passes/repeated_setup.hpp"
#include "ir/vector/host_function.hpp"

namespace vecfuse::api {
namespace {

/// A plan that is ready to write its results again.
class Recomputation {
 public:
  Recomputation(const ir::Backend& backend, ir::Plan plan, const ir::SizeValues& sizes, const ir::Inputs& inputs,
                std::vector<double*> results)
      : plan_(std::move(plan)), results_(std::move(results)) {
    const ir::Program& program = plan_.program;
    require_memory(plan_, sizes);
    for (ir::SizeId id = 0; id < program.sizes.count(); ++id) {
      binding_.sizes.push_back(ir::evaluate(program.sizes[id], sizes));
      if (binding_.sizes.back() > ir::kBlockUnit) plan_.variant.long_sizes.insert(id);
    }
    binding_.inputs.resize(inputs.size());
    for (const std::size_t position : ir::inputs_read(program)) binding_.inputs[position] = inputs[position];
    binding_.size_values = sizes;
    code_ = backend.compile(plan_);
    binding_.resident = code_->make_resident(binding_);
    runner_ = code_->instantiate(binding_);
  }
  Recomputation(const Recomputation&) = delete;
  Recomputation& operator=(const Recomputation&) = delete;

  void run() { runner_->run({.results = results_}); }

 private:
  ir::Plan plan_;
  std::vector<double*> results_;
  ir::Binding binding_;
  std::unique_ptr<ir::Code> code_;
  std::unique_ptr<ir::Runner> runner_;
};

/// By the user's row: its position in a reordered copy.
using Positions = std::vector<std::uint32_t>;

/// Reading in order is up to twice as quick on large data as writing in order, which fetches each line many times.
template <class T>
void scatter(const T* from, T* to, std::span<const std::uint32_t> positions) {
  constexpr std::size_t kAhead = 64;
  constexpr std::size_t kFitsInCache = 1 << 17;
  const std::size_t rows = positions.size();
  std::size_t row = 0;
  for (; rows > kFitsInCache && row + kAhead < rows; ++row) {
    __builtin_prefetch(to + positions[row + kAhead], 1);
    to[positions[row]] = from[row];
  }
#pragma GCC unroll 4
  for (; row < rows; ++row) to[positions[row]] = from[row];
}

void scatter_rows(const ir::Block& from, const ir::Block& to, ir::Input::Role role, std::int64_t columns,
                  const Positions& positions) {
  if (role == ir::Input::Role::Index) return scatter(from.data<ir::BoundIndex>(), to.data<ir::BoundIndex>(), positions);
  if (role != ir::Input::Role::Matrix) return scatter(from.data(), to.data(), positions);
  for (std::int64_t row = 0; row < std::ssize(positions); ++row) {
    const double* source = from.data() + ir::matrix_offset(row, 0, columns);
    double* target = to.data() + ir::matrix_offset(positions[row], 0, columns);
    for (std::int64_t at = 0; at < columns * ir::kPanelRows; at += ir::kPanelRows) target[at] = source[at];
  }
}

}  // namespace

Updates::Updates(const ir::Backend& backend) : backend_(backend), loops_(interp::loops_backend()) {}

void Updates::follow(std::shared_ptr<const ir::Block> block, const Sources& sources) {
  sources_of_[followed_.emplace_back(std::move(block)).get()] = sources;
}

void Updates::add_conversion(const ir::Block& from, std::shared_ptr<const ir::Block> to,
                             std::function<void()> convert) {
  const auto found = sources_of_.find(&from);
  if (found == sources_of_.end()) return;
  follow(std::move(to), found->second);
  steps_.push_back({found->second, std::move(convert)});
}

void Updates::add_setup(const ir::Plan& setup, const ir::SizeValues& sizes, const ir::Inputs& inputs,
                        std::span<const std::shared_ptr<const ir::Block>> results) {
  ir::InputSet changing;
  Sources sources;
  for (const std::size_t position : ir::inputs_read(setup.program)) {
    const auto found = sources_of_.find(inputs[position].get());
    if (found == sources_of_.end()) continue;
    changing.insert(position);
    sources.insert(found->second.begin(), found->second.end());
  }
  const std::vector<std::size_t> outputs = ir::outputs_reading(setup.program, changing);
  if (outputs.empty()) return;

  // Of the interpreters, `loops` is the quickest at any work.
  const ir::Backend& backend = backend_.target().host ? backend_ : *loops_;
  ir::Plan plan = ir::plan_repeated_setup(setup, outputs, backend.target());
  plan.variant.changing = std::move(changing);
  calls_host_ = calls_host_ || ir::calls_host(plan.program);
  std::vector<double*> places;
  for (const std::size_t output : outputs) {
    follow(results[output], sources);
    places.push_back(results[output]->data());
  }
  const auto work = std::make_shared<Recomputation>(backend, std::move(plan), sizes, inputs, std::move(places));
  steps_.push_back({std::move(sources), [work] { work->run(); }});
  work->run();
}

ir::Inputs Updates::arrange(ir::DataSpecialiser& specialiser, const ir::Choices& choices, const ir::Plan& plan,
                            const ir::SizeValues& sizes, const ir::Inputs& inputs) {
  ir::Inputs arranged = specialiser.arrange(choices, plan, inputs);
  std::map<ir::SizeId, std::shared_ptr<Positions>> by_size;
  for (std::size_t position = 0; position < arranged.size(); ++position) {
    const auto original = sources_of_.find(inputs[position].get());
    const ir::Block* copy = arranged[position].get();
    // A copy that is followed already is the original, or is shared with another entry point.
    if (original == sources_of_.end() || copy == nullptr || sources_of_.contains(copy)) continue;
    const ir::Input& input = plan.program.inputs[position];
    auto& positions = by_size[input.size];
    if (!positions) {
      const std::span order = specialiser.order_of(choices, input.size);
      positions = std::make_shared<Positions>(order.size());
      for (std::uint32_t at = 0; at < order.size(); ++at) (*positions)[order[at]] = at;
    }
    const std::int64_t columns = ir::evaluate(plan.program.sizes[input.extent], sizes);
    steps_.push_back({original->second, [from = original->first, copy, role = input.role, columns, positions] {
                        scatter_rows(*from, *copy, role, columns, *positions);
                      }});
    follow(arranged[position], original->second);
  }
  return arranged;
}

void Updates::save() {
  if (!calls_host_) return;
  saved_.resize(followed_.size());
  for (std::size_t k = 0; k < followed_.size(); ++k) {
    const std::byte* bytes = followed_[k]->data<std::byte>();
    saved_[k].assign(bytes, bytes + followed_[k]->bytes());
  }
}

void Updates::run(const std::vector<bool>& is_replaced) {
  try {
    for (const Step& step : steps_) {
      if (std::ranges::any_of(step.sources, [&](std::size_t source) { return is_replaced[source]; })) step.run();
    }
  } catch (...) {
    for (std::size_t k = 0; k < saved_.size(); ++k) std::ranges::copy(saved_[k], followed_[k]->data<std::byte>());
    throw;
  }
}

}  // namespace vecfuse::api
