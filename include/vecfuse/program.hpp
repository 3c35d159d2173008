#pragma once

#include <memory>
#include <string>

#include "vecfuse/size.hpp"
#include "vecfuse/value.hpp"

namespace vecfuse {

namespace ir {
struct Program;
struct ProgramAccess;
}  // namespace ir

/// A finished function of data and parameters. Immutable, and cheap to copy.
class Program {
 public:
  /// Text that `parse` reads back as the same program. Throws Error if a name in it is not one of the language.
  std::string to_text() const;

 private:
  friend struct ir::ProgramAccess;
  Program() = default;
  std::shared_ptr<const ir::Program> body_;
  std::shared_ptr<const array::Graph> graph_;
  std::shared_ptr<const std::string> text_;
};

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
  Matrix matrix(const std::string& name, const Size& rows, const Size& columns);

  /// `size` whole numbers that point into vectors of size `into`, counting from `from` (0 or 1).
  Index index(const std::string& name, const Size& size, const Size& into, int from = 0);

  /// Inputs that change on every call. The flat parameter vector holds them in the order declared.
  Value param(const std::string& name);
  Value param(const std::string& name, const Size& size);

  /// A number that belongs to this builder.
  Value constant(double number);
  /// A size as a number.
  Value count(const Size& size);

  /// The first output is the objective.
  void output(const std::string& name, Value value);

  /// Where in the source the operations made from now on stand, for messages. Both count from 1.
  void locate(int line, int column);

  /// Throws Error if there is no output, or if the program is past a limit once its functions are expanded.
  Program build() const;

 private:
  friend class array::Graph;
  std::unique_ptr<array::Graph> graph_;
};

}  // namespace vecfuse
