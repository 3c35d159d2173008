#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vecfuse/size.hpp"
#include "vecfuse/value.hpp"

namespace vecfuse {

namespace ir {
struct Lowered;
struct ProgramAccess;
}  // namespace ir

/// A finished function of data and parameters. Immutable, and cheap to copy.
class Program {
 public:
  /// Text that `parse` reads back as the same program. Throws Error if a name in it is not one of the language.
  std::string to_text() const;

  struct Input {
    enum class Kind { Data, Index, Parameter };

    std::string name;
    Kind kind = Kind::Data;
    Shape shape{};  ///< As it is declared.
    Size into{};    ///< For an index.
    int from = 0;
  };
  /// In the order of their declarations.
  std::vector<Input> inputs() const;
  /// In the order of their first use. The data must state those that no input's length settles.
  const std::vector<std::string>& size_names() const;

 private:
  friend struct ir::ProgramAccess;
  Program() = default;
  std::shared_ptr<const ir::Lowered> lowered_;
  std::shared_ptr<const array::Graph> graph_;
  std::shared_ptr<const std::string> text_;
};

/// What values a parameter may take (docs/language.md). The flat vector holds free numbers, which are mapped to those.
struct Constraint {
  /// Each applies along the last axis, or the last two.
  enum class Kind {
    None,
    Simplex,
    Ordered,
    PositiveOrdered,
    SumToZero,
    UnitVector,
    CholeskyFactorCorr,
    CorrMatrix,
    CovMatrix,
    CholeskyFactorCov
  };

  Kind kind = Kind::None;
  /// Only for Kind::None. They may depend on data and on earlier parameters.
  std::optional<Value> lower{};
  std::optional<Value> upper{};
  /// The flat vector goes through the last two axes column by column, as Stan's does through a matrix.
  bool by_columns = false;
};

/// The inverse of the names that text uses, such as `positive_ordered`. Another throws Error.
Constraint::Kind parse_constraint(const std::string& name);

/// Makes a Program.
///
///     Builder b;
///     Size n("N");
///     Value y = b.data("y", n);
///     Value mu = b.param("mu");
///     b.output("lp", sum(normal_lpdf(y, mu, 1)));
///     Program program = b.build();
class Builder {
 public:
  /// `source` is what error messages call the program, such as its file name.
  explicit Builder(std::string source = {});
  Builder(Builder&& other) noexcept;
  Builder& operator=(Builder&& other) noexcept;
  ~Builder();

  /// Real inputs that are fixed when data is bound.
  Value data(const std::string& name);
  Value data(const std::string& name, const Size& size);
  Value data(const std::string& name, const Shape& shape);
  Value data(const std::string& name, std::initializer_list<Size> shape) { return data(name, Shape(shape)); }
  Matrix matrix(const std::string& name, const Size& rows, const Size& columns) { return data(name, {rows, columns}); }

  /// `size` whole numbers that point into vectors of size `into`, counting from `from` (0 or 1).
  Index index(const std::string& name, const Size& size, const Size& into, int from = 0);
  Index index(const std::string& name, const Shape& shape, const Size& into, int from = 0);
  Index index(const std::string& name, std::initializer_list<Size> shape, const Size& into, int from = 0) {
    return index(name, Shape(shape), into, from);
  }

  /// Inputs that change on every call. The flat parameter vector holds them in the order declared.
  Value param(const std::string& name);
  Value param(const std::string& name, const Size& size);
  /// Gives the constrained value. A scalar has the shape `{}`.
  Value param(const std::string& name, const Shape& shape, const Constraint& constraint = {});
  Value param(const std::string& name, std::initializer_list<Size> shape, const Constraint& constraint = {}) {
    return param(name, Shape(shape), constraint);
  }

  /// A number that belongs to this builder.
  Value constant(double number);
  /// A size as a number.
  Value count(const Size& size);
  /// 0, 1, and so on up to `size - 1`.
  Value arange(const Size& size);

  /// The first output is the objective.
  void output(const std::string& name, Value value);

  /// Where in the source the operations made from now on stand, for messages. Both count from 1.
  void locate(int line, int column);
  /// What messages call the operations made from now on, such as a node of the caller's own graph. It may be empty.
  void label(const std::string& label);

  /// Throws Error if there is no output, or if the program is past a limit once its functions are expanded.
  Program build() const;

 private:
  friend class array::Graph;
  std::unique_ptr<array::Graph> graph_;
};

}  // namespace vecfuse
