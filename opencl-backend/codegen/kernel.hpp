#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "opencl-backend/runtime/context.hpp"

// A kernel's declaration, the check of it against the driver, and its launches all come from one Signature.
namespace vecfuse::opencl {

struct Parameter {
  enum class Passing : std::uint8_t {
    Value,
    Read,   ///< A pointer to global memory.
    Write,  ///< The same, not const.
    Local,  ///< A pointer to one element of local memory for each work-item. A launch provides it unasked.
  };

  std::string name;
  Type type = Type::Long;
  Passing passing = Passing::Value;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
};

struct KernelSource {
  Signature signature;
  std::string body;
  bool is_serial = false;  ///< For one work-item.
};

/// A kernel that is built, and that the driver sees as its signature says. Threads share it.
struct Kernel {
  std::shared_ptr<std::remove_pointer_t<cl_program>> program;
  Signature signature;
  std::int64_t work_group = 1;  ///< Within every limit of the device and of this kernel.
};

/// The text of one program: the prelude of syntax.hpp, then the kernels.
std::string program_text(const Style& style, std::span<const KernelSource> sources);

/// Throws Error if the build fails, or the driver reports other arguments than a signature has.
std::vector<Kernel> build_kernels(const Context& context, std::span<const KernelSource> sources);

using Argument = std::variant<std::int64_t, Memory>;
using Arguments = std::map<std::string, Argument>;

/// A kernel with its arguments set, which it keeps alive, to be run any number of times by one thread.
class Launch {
 public:
  /// Throws Error for an argument that is missing, unknown or of another type.
  Launch(const Context& context, const Kernel& kernel, std::int64_t groups, Arguments arguments);

  cl_int enqueue(cl_command_queue queue, cl_event* event) const;
  /// For messages.
  const std::string& description() const { return description_; }

 private:
  KernelHandle handle_;
  std::size_t work_group_;
  std::size_t work_items_;
  Arguments arguments_;
  std::string description_;
};

}  // namespace vecfuse::opencl
