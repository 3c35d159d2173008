#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/array/graph.hpp"
#include "lang/lexer.hpp"

namespace vecfuse::lang {

/// A function that the text defines. Its body is read again for each call, so it suits arguments of any shape.
struct UserFunction {
  Token name;
  std::vector<Token> parameters;
  Lexer body;  ///< At its `=` or `{`.
  std::size_t number = 0;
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
    Value value;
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
  void define(const Token& name, Value value, Role role = Role::Plain);

  /// Only one that is defined before the function that is being read, so nothing recurses.
  const UserFunction* find_function(std::string_view name) const;
  void define_function(UserFunction function);
  /// Until `leave`, new names are local to this call, and hide those of the program.
  void enter(const UserFunction& function, const Token& call);
  void leave();
  bool is_in_call() const { return !frames_.empty(); }

  /// For the parts of the parser that call it again, and so use the call stack.
  void nest(const Token& token);
  void unnest() { --nesting_; }

 private:
  using Symbols = std::unordered_map<std::string_view, Symbol>;
  struct Frame {
    std::size_t function;
    Symbols locals{};
  };

  Builder builder_;
  Symbols symbols_;
  std::unordered_map<std::string_view, UserFunction> functions_;
  std::vector<Frame> frames_;
  int nesting_ = 0;
};

}  // namespace vecfuse::lang
