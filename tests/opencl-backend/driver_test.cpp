// What the back end asks of the driver, and what it does when the driver fails or differs.

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "opencl-backend/codegen/kernel.hpp"
#include "opencl-backend/codegen/syntax.hpp"
#include "tests/opencl-backend/device.hpp"
#include "tests/opencl-backend/shim.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/child.hpp"
#include "tests/support/small_stack.hpp"

namespace vecfuse::test {
namespace {

using Kind = Error::Kind;

constexpr std::size_t kRows = 1000;
const Vector kPoint{1, 2};
const Vector kGradient{2000, 0};

Program program() { return parse("data y[N]\nindex g[N] into 2\nparam a[2]\noutput f = sum(a[g] * y)"); }
Data data() { return {{"y", Vector(kRows, 2)}, {"g", Vector(kRows, 0)}}; }
Model model(const Options& options = on_device()) { return Compiled(program(), options).bind(data()); }

void check_error(const std::function<void()>& action, Kind kind, const std::vector<std::string>& phrases) {
  try {
    action();
    FAIL_CHECK("nothing was thrown");
  } catch (const Error& error) {
    CHECK(error.kind() == kind);
    for (const std::string& phrase : phrases) CHECK_THAT(error.what(), ContainsSubstring(phrase));
  }
}

void check_run_fails(Kind kind, const std::vector<std::string>& phrases, const Options& options = on_device()) {
  check_error([&] { Caller(model(options)).gradient(kPoint); }, kind, phrases);
}

void fail_always(Shim& shim, const std::string& function, cl_int status) {
  shim.fault = [=](const std::string& called) { return called == function ? status : CL_SUCCESS; };
}

TEST_CASE("a device gets the rewritten data in double precision, and the user's rows in single", "[driver]") {
  for (const Precision precision : {Precision::F64, Precision::F32}) {
    const Shim shim;
    Caller caller(model({.strategy = Strategy::OpenCl, .device = on_device().device, .precision = precision}));
    CHECK(caller.gradient(kPoint) == kGradient);
    CHECK((shim.bytes_uploaded < kRows) == (precision == Precision::F64));
  }
}

TEST_CASE("a program that uses only the CPU never calls OpenCL", "[driver]") {
  const Shim shim;
  for (const Options& options : cpu_strategies()) CHECK(Caller(model(options)).gradient(kPoint) == kGradient);
  CHECK(Caller(model({})).gradient(kPoint) == kGradient);
  CHECK(shim.calls.empty());
}

TEST_CASE("a device or a precision is refused for a CPU strategy", "[driver]") {
  check_run_fails(Kind::Usage, {"f32", "'opencl'"}, {.precision = Precision::F32});
  check_run_fails(Kind::Usage, {"device", "'arena'"}, {.strategy = Strategy::Arena, .device = "0"});
}

TEST_CASE("compiling builds every kernel and launches none", "[driver]") {
  Shim shim;
  const Compiled compiled(program(), on_device());
  compiled.prepare(Mode::Gradient);
  CHECK(shim.calls["clGetKernelArgInfo"] > 0);
  CHECK(shim.work_groups.empty());
  CHECK(shim.build_options == "-cl-std=CL1.2 -cl-kernel-arg-info -w");
  shim.calls.clear();
  CHECK(Caller(compiled.bind(data())).gradient(kPoint) == kGradient);
  CHECK(shim.calls["clBuildProgram"] == 0);
}

TEST_CASE("data goes to the device once; a call moves parameters and results, and waits once", "[driver]") {
  Shim shim;
  const Model bound = model();
  Caller(bound).gradient(kPoint);
  CHECK(shim.bytes_uploaded > kRows * sizeof(double));
  shim.bytes_uploaded = 0;
  Caller caller(bound);
  caller.value(kPoint);
  caller.gradient(kPoint);
  CHECK(shim.bytes_uploaded < kRows);  // The tables of sizes.

  shim.calls.clear();
  shim.bytes_moved = 0;
  CHECK(caller.gradient(kPoint) == kGradient);
  CHECK(shim.bytes_moved == (2 + 1 + 2) * sizeof(double));
  CHECK(shim.blocking_transfers == 0);
  CHECK(shim.calls["clFinish"] == 1);
  CHECK(shim.calls["clCreateBuffer"] + shim.calls["clSetKernelArg"] == 0);
}

TEST_CASE("kernels and transfers are timed apart, if that is asked for", "[driver]") {
  Shim shim;
  shim.report(CL_PROFILING_COMMAND_START, cl_ulong{1'000'000'000});
  shim.report(CL_PROFILING_COMMAND_END, cl_ulong{3'000'000'000});
  Options options = on_device();
  options.time_device = GENERATE(false, true);
  Workspace workspace(model(options));
  workspace.value(kPoint);
  workspace.value(kPoint);
  const double each = options.time_device ? 2 : 0;
  CHECK(workspace.device_time().kernels == each * static_cast<double>(shim.work_groups.size()));
  CHECK(workspace.device_time().transfers == each * 4);
}

TEST_CASE("a failure of any function of the driver is an error that names the status", "[driver]") {
  Options options = on_device();
  options.time_device = true;
  Shim shim;
  Caller(model(options)).gradient(kPoint);
  const std::map<std::string, int> used = shim.calls;
  CHECK(used.size() == 19);
  for (const auto& [function, count] : used) {
    CAPTURE(function);
    fail_always(shim, function, CL_OUT_OF_HOST_MEMORY);
    const bool hides_devices = function == "clGetDeviceIDs" || function == "clGetDeviceInfo";
    check_run_fails(hides_devices ? Kind::Unavailable : Kind::Device, {"CL_OUT_OF_HOST_MEMORY"}, options);
  }
}

void check_call_fails_for_good(Workspace& workspace, Shim& shim, const std::vector<std::string>& phrases) {
  Vector gradient = unwritten(2);
  check_error([&] { workspace.gradient(kPoint, gradient); }, Kind::Device, phrases);
  CHECK(discrepancy(gradient, Vector(2, std::nan("")), 0) == "");
  shim.fault = nullptr;
  shim.answers.clear();
  shim.calls.clear();
  check_error([&] { workspace.gradient(kPoint, gradient); }, Kind::Device, {"cannot be used", phrases.front()});
  check_error([&] { workspace.value(kPoint); }, Kind::Device, {"cannot be used"});
  CHECK(shim.calls.empty());
}

TEST_CASE("after a fault at any point of a call there is no result, and the workspace refuses work", "[driver]") {
  const Model bound = model();
  Shim shim;
  Vector gradient = unwritten(2);
  int calls = 0;
  {
    Workspace workspace(bound);
    workspace.prepare(Mode::Gradient);
    shim.fault = [&](const std::string&) { return ++calls, CL_SUCCESS; };
    workspace.gradient(kPoint, gradient);
    shim.fault = nullptr;
  }
  for (int failing = 0; failing < calls; ++failing) {
    CAPTURE(failing);
    Workspace workspace(bound);
    workspace.value(kPoint);
    workspace.gradient(kPoint, gradient);
    shim.fault = [left = failing](const std::string&) mutable {
      return left-- == 0 ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
    };
    check_call_fails_for_good(workspace, shim, {"CL_OUT_OF_RESOURCES"});
  }

  // The context may have gone with the fault, so a new program gets a new one.
  CHECK(Caller(model()).gradient(kPoint) == kGradient);
  CHECK(shim.calls["clCreateContext"] == 1);
}

TEST_CASE("a kernel that fails after it was submitted fails the call", "[driver]") {
  Shim shim;
  Workspace workspace(model());
  shim.fault = [&shim](const std::string& function) {
    const bool is_second_command = function == "clGetEventInfo" && shim.calls[function] == 1;
    if (is_second_command) shim.report(CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int{CL_OUT_OF_RESOURCES});
    return CL_SUCCESS;
  };
  check_call_fails_for_good(workspace, shim, {"CL_OUT_OF_RESOURCES", "running kernel '", "reset"});
}

TEST_CASE("a failed build shows the driver's log", "[driver]") {
  Shim shim;
  shim.edit_source = [](std::string& source) { source += "\nint f() { return planted_name; }\n"; };
  check_run_fails(Kind::Device, {"CL_BUILD_PROGRAM_FAILURE", "planted_name"});
}

TEST_CASE("a kernel that differs from its signature is never launched", "[driver]") {
  const auto [old_text, new_text, phrase] = GENERATE(table<std::string, std::string, std::string>({
      {"long rows", "int rows", "'rows' has type long, but the driver reports int"},
      {"long rows", "long rows, long extra", "arguments, but the driver reports"},
      {"__global const long* restrict table", "__constant long* table",
       "'table' is __global, but the driver reports __constant"},
  }));
  Shim shim;
  shim.edit_source = [from = old_text, to = new_text](std::string& source) {
    source.replace(source.find(from, source.find("__kernel")), from.size(), to);
  };
  check_run_fails(Kind::Device, {"kernel 'loop_", phrase});
  CHECK(shim.work_groups.empty());
}

TEST_CASE("a driver that knows only the number of arguments still has that checked", "[driver]") {
  Shim shim;
  fail_always(shim, "clGetKernelArgInfo", CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  CHECK(Caller(model()).gradient(kPoint) == kGradient);
  shim.report(CL_KERNEL_NUM_ARGS, cl_uint{1});
  check_run_fails(Kind::Device, {"kernel 'loop_", "argument 1 '", "unknown to the driver"});
}

TEST_CASE("a launch needs each argument, with its type", "[driver]") {
  using namespace opencl;
  const Context context(find_device(on_device().device, Precision::F64), Precision::F64);
  const KernelSource source{{"fill", {{"to", Type::Real, Parameter::Passing::Write}, {"count"}}}, "to[0] = count;\n"};
  const Kernel kernel = build_kernels(context, {&source, 1}).front();
  const auto refused = [&](const Arguments& arguments, const std::string& phrase) {
    check_error([&] { const Launch launch(context, kernel, 1, arguments); }, Kind::Device, {"kernel 'fill'", phrase});
  };
  const Memory reals = context.allocate(Type::Real, 1, "reals");
  refused({{"to", reals}}, "argument 1 'count' is not set");
  refused({{"to", reals}, {"count", reals}}, "argument 1 'count' is set to something other than a long");
  refused({{"to", context.allocate(Type::Int, 1, "ints")}, {"count", 1}},
          "argument 0 'to' is set to something other than a double*");
  refused({{"to", reals}, {"count", 1}, {"total", 1}}, "has no argument 'total'");
}

TEST_CASE("a buffer that is too large for the device is named", "[driver]") {
  Shim shim;
  shim.report(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{7999});
  check_run_fails(Kind::Unavailable, {"input 'y'", "8000 bytes", "7999", "CL_DEVICE_MAX_MEM_ALLOC_SIZE"});
  const Model wide = Compiled(parse("param x[N]\noutput f = sum(x)"), on_device()).bind({{"N", 1e6}});
  check_error([&] { Workspace(wide).prepare(Mode::Value); }, Kind::Unavailable, {"the parameter vector", "7999"});
}

TEST_CASE("a device without fp64 runs only when f32 is asked for", "[driver]") {
  Shim shim;
  shim.answers[CL_DEVICE_EXTENSIONS] = "cl_khr_icd";
  check_run_fails(Kind::Unavailable, {"no fp64", "--precision f32"});
  Options options = on_device();
  options.precision = Precision::F32;
  shim.edit_source = [](const std::string& source) { CHECK_THAT(source, !ContainsSubstring("double")); };
  CHECK(Caller(model(options)).gradient(kPoint) == kGradient);
}

TEST_CASE("without a device the error says what to install", "[driver]") {
  Shim shim;
  fail_always(shim, "clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR);
  CHECK(platforms().empty());
  check_run_fails(Kind::Unavailable, {"no platform", "pocl-opencl-icd"});
  fail_always(shim, "clGetDeviceIDs", CL_DEVICE_NOT_FOUND);
  CHECK(platforms().at(0).devices.empty());
  CHECK(platforms().at(0).fault.empty());
  check_run_fails(Kind::Unavailable, {"has none", "pocl-opencl-icd"});
}

TEST_CASE("an unusable GPU is listed as such, and passed over", "[driver]") {
  Shim shim;
  shim.extra_gpu.emplace();
  const Device gpu = choose_device(on_device().device);
  REQUIRE(gpu.kind == Device::Kind::Gpu);
  CHECK(gpu.fault.empty());

  const std::string no = Shim::bytes_of(cl_bool{CL_FALSE});
  const std::vector<std::tuple<cl_uint, std::string, std::string>> faults{
      {CL_DEVICE_AVAILABLE, no, "not available"},
      {CL_DEVICE_COMPILER_AVAILABLE, no, "no compiler"},
      {CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.1 Mesa", "it has 'OpenCL C 1.1 Mesa'"},
      {CL_DEVICE_ENDIAN_LITTLE, no, "byte order"},
      {CL_DEVICE_PROFILE, "EMBEDDED_PROFILE", "no 64-bit integers"}};
  for (const auto& [key, answer, phrase] : faults) {
    shim.extra_gpu = {{key, answer}, {CL_DEVICE_EXTENSIONS, "cl_khr_fp64"}};
    CHECK(choose_device(on_device().device).number == gpu.number + 1);
    CHECK(Caller(model()).gradient(kPoint) == kGradient);
    const std::vector<Platform> all = platforms();
    CHECK_THAT(std::ranges::find(all, gpu.platform, &Platform::name)->devices.at(0).fault, ContainsSubstring(phrase));
    check_run_fails(Kind::Unavailable, {"is unusable", phrase},
                    {.strategy = Strategy::OpenCl, .device = std::to_string(gpu.number)});
  }

  shim.extra_gpu.reset();
  shim.report(CL_DEVICE_AVAILABLE, cl_bool{CL_FALSE});
  check_run_fails(Kind::Unavailable, {"is unusable", "pocl-opencl-icd"}, {.strategy = Strategy::OpenCl});
}

TEST_CASE("a child of a process that has used OpenCL gets an error, and can free its models", "[driver]") {
  std::optional<Caller> caller(model());
  REQUIRE(caller->gradient(kPoint) == kGradient);
  const auto is_refused = [](const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      return error.kind() == Kind::Unavailable && std::string(error.what()).find("forked") != std::string::npos;
    }
    return false;
  };
  CHECK(holds_in_child([&] {
    const bool holds = is_refused([&] { caller->gradient(kPoint); }) && is_refused([&] { caller->value(kPoint); }) &&
                       is_refused([] { model(); });
    caller.reset();
    return holds;
  }));
  CHECK(caller->gradient(kPoint) == kGradient);
}

TEST_CASE("a long chain builds and runs from a small stack", "[driver]") {
  std::string text = "param a\nv0 = a";
  for (int k = 1; k <= 500; ++k) text += fmt::format("\nv{} = v{} * a + 1", k, k - 1);
  Vector value;
  on_small_stack([&] { value = Caller(Compiled(parse(text + "\noutput v500"), on_device()).bind({})).value({1}); });
  CHECK(value == Vector{501});
}

TEST_CASE("constants are exact in either precision", "[driver]") {
  CHECK(opencl::literal(-0.1, Precision::F64) == "-0x1.999999999999ap-4");
  CHECK(opencl::literal(0.1, Precision::F32) == "0x1.99999ap-4f");
  CHECK(opencl::literal(-0.0, Precision::F64) == "-0x0p+0");
  CHECK(opencl::literal(-1e300, Precision::F32) == "-INFINITY");
}

}  // namespace
}  // namespace vecfuse::test
