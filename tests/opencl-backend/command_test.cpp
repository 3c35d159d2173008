// `vecfuse` and `fusebench` with OpenCL, run as a user would. They need PoCL, and rusticl as a device without fp64.

#include "cli/device_test.hpp"
#include "tests/opencl-backend/device.hpp"
#include "tests/opencl-backend/shim.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace vecfuse::test {
namespace {

constexpr const char* kNoPlatform = "OCL_ICD_VENDORS=.";
constexpr const char* kWithRusticl = "RUSTICL_ENABLE=llvmpipe";
constexpr const char* kEval = "eval m.vf --at x.json --json --strategy opencl ";

class Commands : public Folder {
 public:
  Commands() {
    file("m.vf", "param a\noutput f = a + 1");
    file("x.json", R"({"a": 9.094947017729282e-13})");  // 2^-40, which single precision loses beside 1.
  }

  Outcome vecfuse(const std::string& arguments, const std::string& environment = "") const {
    return run_in(*this, VECFUSE_PROGRAM, arguments, environment);
  }
  Outcome fusebench(const std::string& arguments, const std::string& environment = "") const {
    return run_in(*this, VECFUSE_FUSEBENCH, "--min-time 0.001 " + arguments, environment);
  }
};

void check(const Outcome& outcome, int status, const std::vector<std::string>& phrases) {
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == status);
  if (status != 0) CHECK(outcome.out.empty());
  for (const std::string& phrase : phrases)
    CHECK_THAT(status == 0 ? outcome.out : outcome.err, ContainsSubstring(phrase));
}

TEST_CASE_METHOD(Commands, "devices lists what there is", "[commands]") {
  check(
      vecfuse("devices", kWithRusticl), 0,
      {"Portable Computing Language", "f64 and f32", "llvmpipe", "no fp64", "largest buffer", "The default is device"});
  check(vecfuse("devices", "RUSTICL_ENABLE="), 0, {"no device\n"});
  check(vecfuse("devices", kNoPlatform), 0, {"no platform", "pocl-opencl-icd"});
  check(vecfuse("devices --test", kNoPlatform), 3, {"pocl-opencl-icd"});
  check(vecfuse("devices --device 0"), 2, {"--test"});
}

TEST_CASE_METHOD(Commands, "a device is chosen by number or name, and its precision is never lowered unasked",
                 "[commands]") {
  const std::string eval = kEval;
  const std::string exact = R"("f": 1.0000000000009095)";
  check(vecfuse(eval, kWithRusticl), 0, {exact});
  check(vecfuse(eval + "--device " + std::to_string(choose_device("portable").number)), 0, {exact});
  check(vecfuse(eval + "--device LLVMpipe", kWithRusticl), 3, {"llvmpipe", "--precision f32"});
  check(vecfuse(eval + "--device LLVMpipe --precision f32", kWithRusticl), 0, {"\"f\": 1.0\n"});
  check(vecfuse(eval + "--device 512"), 3, {"no OpenCL device '512'", "the devices are 0 '"});
  check(vecfuse(eval + "--precision f16"), 2, {"'f16'", "f32"});
  check(vecfuse(eval, kNoPlatform), 3, {"pocl-opencl-icd"});
  check(vecfuse("eval m.vf --at x.json --precision f32"), 2, {"'opencl'"});
}

TEST_CASE_METHOD(Commands, "check compiles without data", "[commands]") {
  file("m.vf", "data y[N]\nparam a\noutput r = y * a");
  check(vecfuse("check m.vf --strategy opencl --device portable"), 0, {"m.vf: every mode", "in f64"});
  check(vecfuse("check m.vf", kNoPlatform), 0, {"m.vf: every mode"});
  check(vecfuse("check m.vf --strategy opencl", kNoPlatform), 3, {"pocl-opencl-icd"});
  file("m.vf", "param a\noutput f = b");
  check(vecfuse("check m.vf --strategy opencl"), 2, {"m.vf:2:"});
}

TEST_CASE_METHOD(Commands, "where no thread can start, OpenCL is refused and the CPU still serves", "[commands]") {
  // A thread's stack would be larger than the address space. Unlike a limit on processes, this also binds root.
  const std::string no_threads = "prlimit --stack=8589934592 --as=4294967296";
  check(vecfuse(kEval, no_threads), 3, {"threads, which this process cannot start", "'loops'"});
  check(vecfuse("eval m.vf --at x.json --threads 2", no_threads), 0, {"f  1"});
  check(vecfuse("check m.vf --at x.json", no_threads), 0, {"passed"});
}

TEST_CASE_METHOD(Commands, "a device's fault is dumped, and the dump runs elsewhere", "[commands]") {
  check(vecfuse(std::string(kEval) + "--device portable --dump-on-failure dump",
                "POCL_EXTRA_BUILD_FLAGS=-D__kernel=broken POCL_KERNEL_CACHE=0"),
        3, {"CL_BUILD_PROGRAM_FAILURE", "'vecfuse replay dump'"});
  check(vecfuse("replay dump", kNoPlatform), 3, {"--strategy"});
  check(vecfuse("replay dump --strategy loops", kNoPlatform), 0,
        {"Portable Computing Language", "run again with loops"});
}

TEST_CASE_METHOD(Commands, "the test of a device passes, and finds a kernel that is wrong", "[commands]") {
  check(vecfuse("devices --test --device portable --precision f64"), 0, {"f64: every op agrees with the CPU"});
  Shim shim;
  shim.edit_source = [](std::string& source) {
    if (const auto at = source.find("+= carries["); at != std::string::npos) source[at] = '-';
  };
  const std::vector<std::string> faults = cli::find_wrong_ops(on_device());
  REQUIRE(faults.size() == 2);
  CHECK_THAT(faults[0], ContainsSubstring("cumsum(p) at element"));
  CHECK_THAT(faults[1], ContainsSubstring("reverse mode"));
}

TEST_CASE_METHOD(Commands, "fusebench times the device", "[commands]") {
  check(fusebench(
            "--n 9,1100 --ops 4 --strategy loops,opencl,hand-opencl --mode gradient --device portable --json run.json"),
        0, {"passed", "in kernels + transfers", "OpenCL device: ", "chain of 4 ops, gradient: opencl "});
  CHECK_THAT(io::read_text(path() / "run.json"), ContainsSubstring("chain/gradient/hand-opencl/n:9/ops:4") &&
                                                     ContainsSubstring("\"kernel_time\"") &&
                                                     ContainsSubstring("\"device\""));
  check(fusebench("--strategy opencl,hand-opencl --mode value,jvp --device llvmpipe --precision f32", kWithRusticl), 0,
        {"passed", "in f32"});
  check(fusebench("--workload radon --strategy opencl --mode gradient --device llvmpipe --precision f32", kWithRusticl),
        0, {"passed"});
}

TEST_CASE_METHOD(Commands, "without a device, fusebench leaves the rows out unless they are asked for", "[commands]") {
  const Outcome outcome = fusebench("--mode value --check-only", kNoPlatform);
  check(outcome, 0, {"opencl is left out"});
  CHECK(outcome.out.find("opencl is left out") == outcome.out.rfind("opencl is left out"));
  for (const char* asked : {"--strategy opencl", "--strategy hand-opencl", "--device 0"}) {
    check(fusebench(asked, kNoPlatform), 3, {"pocl-opencl-icd"});
  }
  check(fusebench("--strategy loops --precision f32"), 2, {"--precision"});
}

}  // namespace
}  // namespace vecfuse::test
