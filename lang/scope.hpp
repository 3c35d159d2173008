#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "ir/array/graph.hpp"
#include "lang/lexer.hpp"

namespace vecfuse::lang {

/// The builder has no matrix arithmetic, so in `2 * X @ v` the factor waits here until the product is made.
struct ScaledMatrix {
  Matrix matrix;
  std::optional<Value> factor{};
  std::optional<Value> divisor{};
};

using Meaning = std::variant<Value, Index, ScaledMatrix>;

/// What a part of an expression stands for.
struct Operand {
  Meaning meaning;
  Token token;  ///< For an index or a matrix, always its name.

  /// Refuses an index or a matrix.
  Value value() const;
};

/// The program under construction, and the names that it has defined so far.
class Scope {
 public:
  enum class Role {
    Plain,
    Constant,
    Size,        ///< A number that is also a size.
    DataScalar,  ///< May serve as a size, since sizes are looked up among the data's scalars.
  };

  struct Symbol {
    Meaning meaning;
    Role role = Role::Plain;
    int line = 0;
  };

  explicit Scope(const std::string& source);

  /// The builder, for an operation that stands at `token`. Operators on values need this call first too.
  Builder& at(const Token& token);
  /// Its position is that of the latest operation, which is where an Error from the builder belongs.
  array::Graph& graph() const { return array::Graph::of(builder_); }

  const Symbol* find(std::string_view name) const;
  /// `rest` is the text after the name, in which a definition that comes too late is looked for.
  const Symbol& get(const Token& name, const Lexer& rest) const;

  void require_new(const Token& name) const;
  /// Replaces any earlier meaning: see require_new.
  void define(const Token& name, const Meaning& meaning, Role role = Role::Plain);

 private:
  Builder builder_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace vecfuse::lang
