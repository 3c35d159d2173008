#include "ir/runtime/externals.hpp"

#include "ir/runtime/routine_runner.hpp"

namespace vecfuse::ir {

ExternalCode::ExternalCode(const Plan& plan, const Backend& backend) : plan_(plan) {
  for (std::size_t k = 0; k < plan.stages.size(); ++k) {
    const Stage& stage = plan.stages[k];
    if (stage.kind != Stage::Kind::External) continue;
    max_vector_bits_ = backend.target().max_vector_bits;
    if (!stage.body) continue;
    Body& body = bodies_[k];
    if (const auto* scan = std::get_if<Scan>(&routine_of(plan.program, external_in(plan, stage)).work))
      body.code = backend.compile_scan(*stage.body, *scan);
    body.is_whole_scan = body.code != nullptr;
    if (!body.code) body.code = backend.compile(*stage.body);
  }
}

struct Externals::Site {
  struct Address {
    std::size_t position;  ///< Among the operands or the results.
    BufferId buffer;
    std::int64_t offset;
  };

  RoutineSite site;
  std::unique_ptr<RoutineRunner> runner{};
  std::vector<Address> loads{};
  std::vector<Address> stores{};
  std::vector<const double*> operands{};
  std::vector<double*> results{};
  std::vector<Block> unused{};  ///< For the results that nothing reads.
};

Externals::Externals(const ExternalCode& code, const Binding& binding, void* const* buffers) : buffers_(buffers) {
  const Plan& plan = code.plan_;
  for (std::size_t k = 0; k < plan.stages.size(); ++k) {
    const Stage& stage = plan.stages[k];
    if (stage.kind != Stage::Kind::External) continue;
    const Node& node = external_in(plan, stage);
    const Routine& routine = routine_of(plan.program, node);
    const auto body = code.bodies_.find(k);
    const bool has_body = body != code.bodies_.end();
    sites_.resize(k + 1);
    sites_[k] = std::make_unique<Site>(
        Site{{routine, place_of(plan.program, node), node.line, binding.size_values, code.max_vector_bits_,
              stage.body.get(), has_body ? body->second.code.get() : nullptr, has_body && body->second.is_whole_scan}});
    Site& site = *sites_[k];
    site.runner = std::visit([&](const auto& work) { return make_runner(work, site.site); }, routine.work);

    std::vector<bool> is_stored(routine.results.size());
    for (const auto [action, id] : stage.steps) {
      if (action == Step::Action::Compute) continue;
      const bool loads = action == Step::Action::Load;
      const std::size_t position = loads ? site.loads.size() : plan.program[id].result();
      (loads ? site.loads : site.stores)
          .push_back({position, plan.places[id].buffer, binding.sizes[plan.places[id].offset]});
      if (!loads) is_stored[position] = true;
    }
    site.operands.resize(site.loads.size());
    for (std::size_t result = 0; result < is_stored.size(); ++result)
      site.results.push_back(
          is_stored[result] ? nullptr : site.unused.emplace_back(site.site.length(routine.results[result])).data());
  }
}

Externals::~Externals() = default;

void Externals::run(Externals* self, std::size_t stage) noexcept {
  if (self->failure_) return;
  Site& site = *self->sites_[stage];
  for (const auto& [position, buffer, offset] : site.loads)
    site.operands[position] = static_cast<double*>(self->buffers_[buffer]) + offset;
  for (const auto& [position, buffer, offset] : site.stores)
    site.results[position] = static_cast<double*>(self->buffers_[buffer]) + offset;
  try {
    site.runner->run(site.operands, site.results);
  } catch (...) {
    self->failure_ = std::current_exception();
  }
}

std::size_t Externals::scratch_bytes() const {
  std::size_t total = 0;
  for (const std::unique_ptr<Site>& site : sites_) {
    if (!site) continue;
    total += site->runner->scratch_bytes();
    for (const Block& block : site->unused) total += block.bytes();
  }
  return total;
}

BodyRunner::BodyRunner(const RoutineSite& site)
    : binding_(bind_sizes(site.body->program, site.sizes, Inputs(site.body->program.inputs.size()))),
      results_(site.body->program.outputs.size()),
      buffers_(results_ + site.body->program.inputs.size()) {
  binding_.resident = site.code->make_resident(binding_);
  runner_ = site.code->instantiate(binding_);
}

}  // namespace vecfuse::ir
