#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vecfuse/model.hpp"

// Seeing inside a program (docs/diagnosis.md). Each function compiles and binds what it needs, so none of this costs a
// model's own calls anything. Texts are for people, and their wording may change.
//
//     if (!std::isfinite(workspace.value(x))) std::cerr << find_non_finite({program, data, x})->text;
namespace vecfuse {

enum class Explanation {
  Stages,    ///< What runs at bind, what each stage reads and writes, and the time that each pass took.
  Ir,        ///< The whole program, as it was built.
  Gradient,  ///< The program after differentiation.
  Plan,
  Llvm,  ///< Of `jit`, which is then the default strategy. So is the next.
  Assembly,
  OpenCl,  ///< Of `opencl`, which is then the default. Without a device, it is what a GPU would get.
};

/// The inverse of the names `stages`, `ir`, `gradient`, `plan`, `llvm`, `asm` and `opencl`. Another throws Error.
Explanation parse_explanation(std::string_view name);

/// How one mode of one output is compiled. By default that is the first output, and Gradient for a scalar or Value for
/// a vector.
std::string explain(const Program& program, Explanation form = Explanation::Stages, const Options& options = {},
                    std::optional<Mode> mode = {}, std::string_view output = {});
/// The same as `bind` makes it for this data. The stages then say how the data was rewritten.
std::string explain(const Program& program, const Data& data, Explanation form = Explanation::Stages,
                    const Options& options = {}, std::optional<Mode> mode = {}, std::string_view output = {});

/// The parameters whose numbers in the flat vector are free ones, and not their own values. Each comes with `bounds`,
/// or with the name of its constraint, such as `simplex`.
std::map<std::string, std::string> constraints_of(const Program& program);

/// All that it takes to repeat a call.
struct Evaluation {
  Program program;
  Data data;
  std::vector<double> x;  ///< The flat parameter vector.
  Options options{};
};

/// A model with the same first output, and the others joined in order into a few vectors. Those are compiled much
/// sooner than thousands of outputs, and their last bits may differ.
Model bind_with_joined_outputs(const Evaluation& evaluation);

/// One model at other tolerances of its odes. The loose ones differ from the tight one by the solver's error.
struct OdeVariants {
  Model tight;               ///< Smooth enough for finite differences.
  std::vector<Model> loose;  ///< At the program's own tolerances, and at a few times those.
};

/// Nothing if the program has no ode.
std::optional<OdeVariants> bind_with_other_tolerances(const Evaluation& evaluation);

struct Probe {
  std::string name;
  bool is_scalar = true;
  std::vector<double> values{};
  std::vector<double> adjoint{};      ///< The objective's derivative by each value, through the uses of this name.
  std::vector<std::string> labels{};  ///< Of the values, if they are of groups that have labels.
  std::vector<std::size_t> shape{};   ///< The last axis runs fastest.
  std::vector<std::vector<std::string>> levels{};  ///< For each axis, its labels or none.
};

/// Named values, as the evaluation's strategy computes them. A built program has its labels, each for the last value
/// that was made under it, and the names of Program::to_text.
std::vector<Probe> probe(const Evaluation& evaluation, const std::vector<std::string>& names, bool adjoints = false);

struct NonFinite {
  std::string text;  ///< All of the below and more, in lines.
  int line = 0;      ///< Of the operation, or 0 if there is none to name.
  int column = 0;
  std::vector<double> operands{};    ///< If it works element by element.
  std::size_t position = 0;          ///< In its result, from 0.
  std::size_t row = 0;               ///< In the user's data, from 1, or 0 if it reads none.
  std::vector<std::size_t> steps{};  ///< From 0, of each scan that the operation is in. The outermost is first.
};

/// The first operation that made an output (Mode::Value) or its gradient (Mode::Gradient, output 0) NaN or infinite.
/// Nothing if it is finite.
std::optional<NonFinite> find_non_finite(const Evaluation& evaluation, Mode mode = Mode::Value, std::size_t output = 0);
/// The same for Mode::Jvp, or for Mode::Hvp of output 0.
std::optional<NonFinite> find_non_finite_along(const Evaluation& evaluation, const std::vector<double>& direction,
                                               Mode mode = Mode::Jvp, std::size_t output = 0);

struct CrossCheck {
  std::string text;
  /// All strategies agree with each other, and all of the gradient was compared with finite differences and agrees.
  bool agrees = true;
  bool is_finite = true;  ///< The objective and its gradient. If not, finite differences were not taken.
  /// The element furthest from its finite difference, such as `alpha[3]`. Empty if none was compared.
  std::string worst_parameter{};
  /// A comparison failed. With neither this nor `agrees`, something could not be compared, and the text says what.
  bool differs = false;
};

/// Runs every strategy that can run here. Only the evaluation's own may throw Error for failing to.
CrossCheck cross_check(const Evaluation& evaluation);

/// An evaluation that failed, and what was asked of it.
struct Dump {
  Evaluation evaluation;
  std::string reason{};
  bool gradient = false;
  std::optional<std::vector<double>> jvp_direction{};
  std::optional<std::vector<double>> hvp_direction{};
  std::string machine{};  ///< The version and the device that it ran on. write_dump fills this in.
};

/// Saves it, with only the data that the program uses, in `folder` if that is new or empty, and else in a new folder
/// inside. Returns which.
std::filesystem::path write_dump(const Dump& dump, const std::filesystem::path& folder);
Dump read_dump(const std::filesystem::path& folder);

}  // namespace vecfuse
