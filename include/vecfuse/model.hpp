#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vecfuse/data.hpp"
#include "vecfuse/device.hpp"
#include "vecfuse/program.hpp"
#include "vecfuse/ranks.hpp"

// program -> Compiled -> bind(data) -> Model -> Workspace -> calls
//
//     Model model = Compiled(program).bind(data);
//     Workspace workspace(model);
//     std::vector<double> x(model.dimension()), gradient(model.dimension());
//     double lp = workspace.gradient(x, gradient);
namespace vecfuse {

namespace api {
class CompiledProgram;
class ModelState;
class WorkspaceState;
}  // namespace api

enum class Strategy { Arena, Loops, Fused, Jit, OpenCl };

/// The strategies that this build has, in the order above.
std::vector<Strategy> strategies();
/// `arena`, `loops`, `fused`, `jit` or `opencl`.
std::string_view to_string(Strategy strategy);
/// The inverse of to_string. An unknown name throws Error.
Strategy parse_strategy(std::string_view name);

/// The library's version, such as `0.1.0`.
std::string_view version();

struct Options {
  /// By default the fastest CPU strategy in this build.
  std::optional<Strategy> strategy{};
  /// Keeps `loops` and `jit` to vectors of at most this width; 64 means no SIMD. 0 is the CPU's widest.
  int max_vector_bits = 0;

  // For `opencl`. With another strategy, a device or F32 is an error.
  /// A device's number, or a part of its name or its platform's. By default a GPU, if one has the precision.
  std::string device{};
  Precision precision = Precision::F64;
  /// Keeps the account that Workspace::device_time gives, which slows calls down a little.
  bool time_device = false;

  // For large data: see docs/large-data.md.
  /// The most threads that one call uses. Only `jit` uses more than one, and its results do not depend on how many.
  int threads = 1;
  /// If set, the size name of which each rank binds its own rows.
  std::string split{};

  /// Lets `bind` put fewer rows in place of the data (docs/rewrites.md). `arena` never does.
  bool rewrite_data = true;
  /// The inputs that Model::replace_data and Model::replace_values may change. Nothing is fitted to their values.
  std::vector<std::string> changing{};

  /// Adds the log-Jacobians of constrained parameters to the objective. Turn it off to find a mode.
  bool jacobian = true;
};

/// What a call computes. Each is compiled by `prepare`, or else on first use.
enum class Mode { Value, Gradient, Jvp, Vjp, Hvp };

/// A parameter's place in the flat parameter vector, or an output (whose offset is 0).
struct Variable {
  std::string name;
  std::size_t offset = 0;
  std::size_t size = 1;
  bool is_scalar = true;
  std::string size_name{};  ///< Its size as a program writes it, for Model::levels. Empty for a scalar.
  std::vector<std::size_t> shape{};
  std::vector<std::string> axes{};  ///< The size of each axis as a program writes it, for Model::levels.
  bool by_columns = false;          ///< As in Constraint. Otherwise the last axis runs fastest.

  /// Such as `B[0, 2]`, for a position from 0 to `size - 1` in the order of the flat vector.
  std::string element_name(std::size_t position) const;
};

/// New values for an input, in the caller's memory. A matrix is row-major, and an index counts as the program declares.
struct Replacement {
  std::string_view name;
  std::span<const double> values;
};

/// Code with checked data. Cheap to copy, and shared by threads. Immutable but for the inputs in Options::changing.
class Model {
 public:
  Strategy strategy() const;
  /// The length of the flat parameter vector.
  std::size_t dimension() const;
  /// A constrained parameter is here with the shape of its free numbers.
  const std::vector<Variable>& parameters() const;
  /// The parameters with their declared shapes, and their places in the vector of Workspace::constrain.
  const std::vector<Variable>& constrained_parameters() const;
  std::size_t constrained_dimension() const;
  const std::vector<Variable>& outputs() const;
  /// Each size name with its value, in the order of their first use.
  const std::vector<std::pair<std::string, std::size_t>>& sizes() const;
  /// The labels of a size's groups, in the order of the elements of its vectors. Empty if it has none.
  const std::vector<std::string>& levels(std::string_view size) const;

  /// Free parameter values (or a direction) by name, as a flat vector. A missing, unknown or misshapen one throws
  /// Error. Values for labelled groups are given by label, or by position if the data stated the levels.
  std::vector<double> flatten(const Data& point) const;
  /// The same for the parameters' own values, which must meet their constraints.
  std::vector<double> unconstrain(const Data& point) const;
  /// The inverse of that.
  Data constrain(std::span<const double> x) const;

  /// Overwrites some of the inputs in Options::changing with arrays of the same shape, for all copies of the model and
  /// all their workspaces, none of which may be in a call. Bad data throws Error and changes nothing.
  void replace_data(const Data& data);
  /// The same from the caller's own memory.
  void replace_values(std::span<const Replacement> replacements);
  void replace_values(std::initializer_list<Replacement> replacements) { replace_values(std::span(replacements)); }
  /// A copy of what the inputs in Options::changing hold now.
  Data changing_data() const;

 private:
  friend class Compiled;
  friend class Workspace;
  explicit Model(std::shared_ptr<const api::ModelState> state) : state_(std::move(state)) {}
  std::shared_ptr<const api::ModelState> state_;
};

/// A program's code for one strategy, without data. Cheap to copy, and shared by threads.
class Compiled {
 public:
  explicit Compiled(const Program& program, const Options& options = {});

  /// Compiles a mode of one output now rather than on first use. All models bound from here share the code.
  /// Code is made to suit the data, so `bind` compiles it once more for each kind that is rewritten, or unusual.
  void prepare(Mode mode, std::size_t output = 0) const;
  /// Every mode that each output has, and that the rules of its host functions allow. For `opencl` this builds and
  /// checks all kernels, and launches none.
  void prepare_all() const;

  /// Checks and copies the data, and does the work that depends on it alone. Unused names are ignored.
  Model bind(const Data& data) const;
  /// This rank's rows of Options::split. All ranks bind together, and fail together. They must then prepare and call
  /// their models alike: each gets the whole result, or its own rows of an output of the split size.
  Model bind(const Data& data, const Ranks& ranks) const;

 private:
  std::shared_ptr<const api::CompiledProgram> state_;
};

/// One thread's scratch memory for calls to a model, which it keeps alive. `x`, `direction`, `gradient` and `product`
/// have the model's dimension. Wrong lengths, and results that overlap other arguments, throw Error.
/// A call that its device fails throws Error::Kind::Device, and so does every later call on that workspace.
class Workspace {
 public:
  struct Slope {
    double value;
    double derivative;
  };

  explicit Workspace(const Model& model);
  Workspace(Workspace&& other) noexcept;
  Workspace& operator=(Workspace&& other) noexcept;
  ~Workspace();

  /// After this, such a call on one thread of a CPU strategy allocates nothing and takes no lock.
  void prepare(Mode mode, std::size_t output = 0);
  /// The memory held for intermediates, over all modes prepared so far.
  std::size_t scratch_bytes() const;
  /// Over all calls so far. Zero without Options::time_device, and on a device that has no clock.
  DeviceTime device_time() const;

  // Of the objective: the first output, which must be a scalar.
  double value(std::span<const double> x);
  /// Returns the value.
  double gradient(std::span<const double> x, std::span<double> gradient);
  Slope jvp(std::span<const double> x, std::span<const double> direction);
  /// The Hessian times `direction`.
  void hvp(std::span<const double> x, std::span<const double> direction, std::span<double> product);
  /// The dense Hessian, dimension by dimension and exactly symmetric. It costs one `hvp` for each parameter.
  void hessian(std::span<const double> x, std::span<double> matrix);

  // Of any output, by its position in Model::outputs. `values`, `tangent` and `cotangent` have its size.
  void value(std::size_t output, std::span<const double> x, std::span<double> values);
  void jvp(std::size_t output, std::span<const double> x, std::span<const double> direction, std::span<double> values,
           std::span<double> tangent);
  void vjp(std::size_t output, std::span<const double> x, std::span<const double> cotangent, std::span<double> product);

  // Between the flat vector and the values of Model::constrained_parameters. A value that breaks its constraint throws
  // Error.
  void constrain(std::span<const double> x, std::span<double> values);
  void unconstrain(std::span<const double> values, std::span<double> x);

 private:
  std::unique_ptr<api::WorkspaceState> state_;
};

}  // namespace vecfuse
