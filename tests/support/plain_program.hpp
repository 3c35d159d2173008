#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/harness.hpp"

namespace vecfuse::test {

/// A program as text, with an evaluator that shares nothing with the compiler. It does each operation as it is written,
/// in doubles and by the C library, and takes derivatives by the textbook's rules in a type of far wider range.
class PlainProgram {
 public:
  using Id = std::size_t;

  // Vectors have the size N, or J until they are gathered by the index g.
  static constexpr std::size_t kRows = 37;
  static constexpr std::size_t kGroups = 4;
  static Vector groups();

  Id input(const std::string& kind, const std::string& name, const std::string& size = "");
  Id constant(double number);
  /// `op` is an operator, a function, `[g]`, or `max` or `sum` of one vector.
  Id apply(const std::string& op, Id a);
  Id apply(const std::string& op, Id a, Id b);

  std::string text() const { return text_; }
  static std::string name(Id id) { return "v" + std::to_string(id); }
  std::size_t length(Id id) const { return steps_[id].length; }

  /// By step.
  std::vector<Vector> values(const Data& inputs) const;

  struct Gradient {
    Vector entries;
    Vector magnitudes;  ///< The sums of the sizes of their terms.
    bool is_ordinary;   ///< No value, and no term of an adjoint, is near an end of the doubles' range.
  };
  /// Of the last step, by the parameters in order.
  Gradient gradient(const std::vector<Vector>& values) const;

 private:
  struct Step {
    std::string op;
    std::vector<Id> operands;
    std::size_t length;
    std::string input{};
    double number = 0;
  };

  Id add(Step step, const std::string& expression);

  std::vector<Step> steps_;
  std::string text_ = "index g[N] into J\n";
};

}  // namespace vecfuse::test
