#include "opencl-backend/backend.hpp"

#include <algorithm>
#include <mutex>

#include "opencl-backend/codegen/special.hpp"
#include "opencl-backend/runner.hpp"

namespace vecfuse::opencl {
namespace {

/// A context can take a GPU's driver a good part of a second and hundreds of megabytes, so programs share one.
std::shared_ptr<Session> open_session(const Options& options) {
  static std::mutex mutex;
  static std::map<std::pair<cl_device_id, Precision>, std::weak_ptr<Session>> open;
  const FoundDevice device = find_device(options.device, options.precision);
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Session>& known = open[{device.id, options.precision}];
  std::shared_ptr<Session> session = known.lock();
  if (!session || session->has_failed) known = session = std::make_shared<Session>(device, options.precision);
  return session;
}

ir::Target target_for(const Style& style) {
  // Where fma is not an instruction it is a long routine.
  return {.contract = style.has_fma,
          .speculates = false,
          .legalise = [precision = style.precision](const ir::Program& program) {
            return expand_special_functions(program, precision);
          }};
}

class DeviceCode : public ir::Code {
 public:
  DeviceCode(Session& session, const ir::Plan& plan, bool timed)
      : executable_{session, plan, DeviceLayout(plan), {}, timed} {
    std::vector<KernelSource> sources;
    std::vector<std::size_t> owners;
    bool needs_shared_kernels = false;
    for (std::size_t k = 0; k < plan.stages.size(); ++k) {
      StageCode code = write_stage(plan, k, session.context.style(), executable_.layout);
      needs_shared_kernels |= !code.epilogues.empty() || !totals_of(plan.program, plan.stages[k]).empty();
      executable_.stages.push_back({std::nullopt, std::move(code.epilogues)});
      if (!code.kernel) continue;
      sources.push_back(std::move(*code.kernel));
      owners.push_back(k);
    }
    std::vector<Kernel> kernels = build_kernels(session.context, sources);
    for (std::size_t k = 0; k < kernels.size(); ++k) executable_.stages[owners[k]].kernel = std::move(kernels[k]);
    if (needs_shared_kernels) session.shared_kernels.get();
  }

  std::shared_ptr<const void> make_resident(const ir::Binding& binding) const override {
    const ir::Program& program = executable_.plan.program;
    Uploads& uploads = executable_.session.uploads;
    auto resident = std::make_shared<Resident>();
    const std::vector<PackedBuffer>& packed_buffers = executable_.layout.packed_buffers();
    for (std::size_t k = 0; k < packed_buffers.size(); ++k) {
      if (packed_buffers[k].content >= PackedBuffer::Content::Reals)
        resident->packed_buffers[k] = uploads.packed_buffer(packed_buffers[k], program, binding);
      if (packed_buffers[k].content != PackedBuffer::Content::Positions) continue;
      for (const std::size_t input : packed_buffers[k].members)
        resident->pieces[input] = uploads.pieces(input, program, binding);
    }
    return resident;
  }

  std::unique_ptr<ir::Runner> instantiate(const ir::Binding& binding) const override {
    return make_runner(executable_, binding, *static_cast<const Resident*>(binding.resident.get()));
  }

 private:
  Executable executable_;
};

class DeviceBackend : public ir::Backend {
 public:
  explicit DeviceBackend(const Options& options) : session_(open_session(options)), timed_(options.time_device) {}

  ir::Target target() const override { return target_for(session_->context.style()); }

  std::unique_ptr<ir::Code> compile(const ir::Plan& plan) const override {
    return std::make_unique<DeviceCode>(*session_, plan, timed_);
  }

 private:
  std::shared_ptr<Session> session_;
  bool timed_;
};

}  // namespace

std::unique_ptr<ir::Backend> backend(const Options& options) { return std::make_unique<DeviceBackend>(options); }

std::string kernel_text(const Options& options, const std::function<ir::Plan(const ir::Target&)>& lower) {
  const auto has_device = [](const Platform& platform) {
    return std::ranges::any_of(platform.devices, &std::string::empty, &Device::fault);
  };
  const bool uses_device = !options.device.empty() || std::ranges::any_of(list_platforms(), has_device);
  const Style style =
      uses_device ? open_session(options)->context.style() : Style{.precision = options.precision, .has_fma = true};
  const ir::Plan plan = lower(target_for(style));
  DeviceLayout layout(plan);
  std::vector<KernelSource> sources;
  for (std::size_t k = 0; k < plan.stages.size(); ++k)
    if (auto kernel = write_stage(plan, k, style, layout).kernel) sources.push_back(std::move(*kernel));
  return program_text(style, sources);
}

}  // namespace vecfuse::opencl
