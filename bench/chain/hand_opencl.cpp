// The chain as one hand-written kernel. It borrows the back end's handles and queue, and none of its generated code.

#include "bench/chain/hand_variants.hpp"

#ifdef VECFUSE_OPENCL

#include <fmt/format.h>

#include <memory>

#include "bench/harness/settings.hpp"
#include "opencl-backend/queue.hpp"

namespace vecfuse::bench::hand {
namespace {

using opencl::divide_up;
using opencl::Parameter;
using opencl::Type;

/// Row i, or a vector of rows from there, with one division for each `/` in every mode.
constexpr std::string_view kRowsText = R"(
    T acc = GET(x + i);
    T tangent = JVP ? GET(direction + i) : (T)0;
    T before[OPS], factor[OPS];
    #pragma unroll
    for (int t = 0; t < OPS; ++t) {
      const T operand = GET(x + (t + 1) * n + i);
      const T step = JVP ? GET(direction + (t + 1) * n + i) : (T)0;
      before[t] = acc;
      factor[t] = t % 4 == 3 ? (T)1 / operand : operand;
      switch (t % 4) {
        case 0: acc += operand; tangent += step; break;
        case 1: tangent = tangent * operand + acc * step; acc *= operand; break;
        case 2: acc -= operand; tangent -= step; break;
        case 3: acc *= factor[t]; tangent = (tangent - acc * step) * factor[t]; break;
      }
    }
    VALUE += acc;
    SLOPE += tangent;
    if (GRADIENT) {
      T adjoint = 1;
      #pragma unroll
      for (int t = OPS - 1; t >= 0; --t) {
        T entry = t % 4 == 2 ? -adjoint : adjoint;
        if (t % 2 == 1) {
          adjoint *= factor[t];
          entry = t % 4 == 1 ? entry * before[t] : -adjoint * before[t] * factor[t];
        }
        PUT(entry, gradient + (t + 1) * n + i);
      }
      PUT(adjoint, gradient + i);
    }
)";

/// On a CPU a work-group is one work-item, which runs through its share of the rows in vectors.
constexpr std::string_view kCpuText = R"(
  long i = get_global_id(0) * share;
  const long end = min(i + share, n);
  reals values = 0, slopes = 0;
  for (; i + LANES <= end; i += LANES) {{{0}}}
  real value = reduce_lanes(0, values), slope = reduce_lanes(0, slopes);
  for (; i < end; ++i) {{{1}}}
  sums[2 * get_global_id(0)] = value;
  sums[2 * get_global_id(0) + 1] = slope;
)";

constexpr std::string_view kGpuText = R"(
  real value = 0, slope = 0;
  for (long i = get_global_id(0); i < n; i += get_global_size(0)) {{{1}}}
  value = reduce_group(0, value, slots);
  if (JVP) slope = reduce_group(0, slope, slots);
  if (get_local_id(0) == 0) vstore2((REAL2)(value, slope), get_group_id(0), sums);
)";

std::string rows_in(std::string_view type, std::string_view get, std::string_view put, std::string_view plural) {
  return fmt::format(
      "\n#define T {0}\n#define GET(p) {1}\n#define PUT(v, p) {2}\n#define VALUE value{3}\n#define SLOPE slope{3}\n{4}"
      "#undef T\n#undef GET\n#undef PUT\n#undef VALUE\n#undef SLOPE\n",
      type, get, put, plural, kRowsText);
}

opencl::Kernel build(const opencl::Context& context, Mode mode, Shape shape) {
  const opencl::Style& style = context.style();
  const std::string body =
      fmt::format(
          "#pragma OPENCL FP_CONTRACT ON\n#define OPS {}\n#define GRADIENT {:d}\n#define JVP {:d}\n#define REAL2 {}2\n",
          shape.ops, mode == Mode::Gradient, mode == Mode::Jvp, style.name(Type::Real)) +
      fmt::format(fmt::runtime(style.contiguous ? kCpuText : kGpuText), rows_in("reals", "LOAD(p)", "STORE(v, p)", "s"),
                  rows_in("real", "*(p)", "*(p) = v", ""));
  using enum Parameter::Passing;
  const opencl::KernelSource source{{"chain",
                                     {{"x", Type::Real, Read},
                                      {"direction", Type::Real, Read},
                                      {"gradient", Type::Real, Write},
                                      {"sums", Type::Real, Write},
                                      {"n"},
                                      {"share"},
                                      {"slots", Type::Real, Local}}},
                                    body,
                                    style.contiguous};
  return opencl::build_kernels(context, {&source, 1}).front();
}

/// What the variants of one mode share.
struct Setup {
  Setup(Mode mode, Shape shape, const std::string& device, Precision precision)
      : mode(mode),
        shape(shape),
        context(opencl::find_device(device, precision), precision),
        kernel(build(context, mode, shape)),
        x(allocate(true)),
        direction(allocate(mode == Mode::Jvp)),
        gradient(allocate(mode == Mode::Gradient)) {}

  opencl::Memory allocate(bool needed) const {
    return context.allocate(Type::Real, needed ? static_cast<std::int64_t>(shape.dimension()) : 0,
                            "the chain's inputs");
  }

  Mode mode;
  Shape shape;
  opencl::Context context;
  opencl::Kernel kernel;
  opencl::Memory x, direction, gradient;
};

/// The host adds up the work-groups' sums, which spares the device a second kernel.
class Variant {
 public:
  Variant(std::shared_ptr<const Setup> setup, std::int64_t groups)
      : setup_(std::move(setup)),
        sums_(2 * groups),
        device_sums_(setup_->context.allocate(Type::Real, 2 * groups, "the chain's sums")),
        launch_(setup_->context, setup_->kernel, groups,
                {{"x", setup_->x},
                 {"direction", setup_->direction},
                 {"gradient", setup_->gradient},
                 {"sums", device_sums_},
                 {"n", rows()},
                 {"share", divide_up(divide_up(rows(), groups), 8) * 8}}),
        queue_(setup_->context, true) {}
  Variant(const Variant&) = delete;
  Variant& operator=(const Variant&) = delete;
  ~Variant() { queue_.abandon(); }

  Result run(const CallArguments& call) {
    queue_.write(setup_->x, call.x);
    if (setup_->mode == Mode::Jvp) queue_.write(setup_->direction, call.direction);
    queue_.run(launch_);
    queue_.read(device_sums_, sums_);
    if (setup_->mode == Mode::Gradient) queue_.read(setup_->gradient, call.out);
    queue_.wait();
    Result result;
    for (std::size_t k = 0; k < sums_.size(); k += 2) {
      result.value += sums_[k];
      result.slope += sums_[k + 1];
    }
    return result;
  }

  DeviceTime time() const { return queue_.time(); }

 private:
  std::int64_t rows() const { return static_cast<std::int64_t>(setup_->shape.n); }

  std::shared_ptr<const Setup> setup_;
  std::vector<double> sums_;
  opencl::Memory device_sums_;
  opencl::Launch launch_;
  opencl::Queue queue_;
};

}  // namespace

std::vector<Implementation> opencl_variants(Mode mode, Shape shape, const std::string& device, Precision precision) {
  const auto setup = std::make_shared<const Setup>(mode, shape, device, precision);
  // From the fewest rows for each work-item to the most that still sum well in single precision.
  const std::vector<std::int64_t> shares =
      setup->context.style().contiguous ? std::vector<std::int64_t>{1024, 8192} : std::vector<std::int64_t>{1, 4, 16};
  std::vector<Implementation> found;
  for (const std::int64_t share : shares) {
    const std::int64_t groups = divide_up(static_cast<std::int64_t>(shape.n), share * setup->kernel.work_group);
    const auto variant = std::make_shared<Variant>(setup, groups);
    const RowInfo entry{
        .name = std::string(kHandOpenclRow), .mode = mode, .variant = fmt::format("rows per work-item: {}", share)};
    found.push_back({entry, [variant](const CallArguments& call) { return variant->run(call); },
                     [variant] { return variant->time(); }});
    if (groups == 1) break;
  }
  return found;
}

}  // namespace vecfuse::bench::hand

#else

#include "vecfuse/error.hpp"

std::vector<vecfuse::bench::Implementation> vecfuse::bench::hand::opencl_variants(Mode /*mode*/, Shape /*shape*/,
                                                                                  const std::string& /*device*/,
                                                                                  Precision /*precision*/) {
  throw Error(Error::Kind::Unavailable, "this build of vecfuse has no 'opencl' strategy");
}

#endif
