// Runs the CPU's template for the incomplete functions on numbers that write down what is done to them.

#include "opencl-backend/codegen/incomplete.hpp"

#include <fmt/format.h>

#include <iterator>
#include <utility>

#include "ir/math/incomplete.hpp"
#include "ir/math/op.hpp"
#include "opencl-backend/codegen/syntax.hpp"

namespace vecfuse::opencl {
namespace {

/// The function being written. A literal must become a variable of it, and has no other way to find it.
struct Listing {
  Precision precision = Precision::F64;
  std::string text;
  int variables = 0;

  std::string declare(std::string_view type, std::string_view initial) {
    std::string name = fmt::format("t{}", variables++);
    fmt::format_to(std::back_inserter(text), "{} {} = {};\n", type, name, initial);
    return name;
  }
};
thread_local Listing listing;

struct Condition {
  explicit Condition(std::string_view test) : name(listing.declare("const int", test)) {}

  friend Condition operator!(const Condition& a) { return Condition("!" + a.name); }
  friend Condition operator&&(const Condition& a, const Condition& b) { return Condition(a.name + " & " + b.name); }
  friend Condition operator||(const Condition& a, const Condition& b) { return Condition(a.name + " | " + b.name); }

  std::string name;
};

void when(const Condition& condition, auto if_true) {
  listing.text += fmt::format("if ({}) {{\n", condition.name);
  if_true();
  listing.text += "}\n";
}

void when(const Condition& condition, auto if_true, auto if_false) {
  when(condition, if_true);
  listing.text += "else {\n";
  if_false();
  listing.text += "}\n";
}

/// A variable of the function. It is declared, copied and assigned there whenever it is here.
class Variable {
 public:
  Variable(double number) : Variable(literal(number, listing.precision)) {}
  explicit Variable(std::string_view initial) : name_(listing.declare("real", initial)) {}
  Variable(const Variable& other) : Variable(other.name_) {}
  Variable& operator=(const Variable& other) {
    if (this != &other) listing.text += fmt::format("{} = {};\n", name_, other.name_);
    return *this;
  }
  ~Variable() = default;

  const std::string& name() const { return name_; }

  friend Variable operator-(const Variable& a) { return Variable("-" + a.name_); }
  friend Variable operator+(const Variable& a, const Variable& b) { return Variable(a.name_ + " + " + b.name_); }
  friend Variable operator-(const Variable& a, const Variable& b) { return Variable(a.name_ + " - " + b.name_); }
  friend Variable operator*(const Variable& a, const Variable& b) { return Variable(a.name_ + " * " + b.name_); }
  friend Variable operator/(const Variable& a, const Variable& b) { return Variable(a.name_ + " / " + b.name_); }
  friend Condition operator<(const Variable& a, const Variable& b) { return Condition(a.name_ + " < " + b.name_); }
  friend Condition operator<=(const Variable& a, const Variable& b) { return Condition(a.name_ + " <= " + b.name_); }
  friend Condition operator==(const Variable& a, const Variable& b) { return Condition(a.name_ + " == " + b.name_); }
  friend Variable abs(const Variable& x) { return x.through("fabs"); }
  friend Variable sqrt(const Variable& x) { return x.through("sqrt"); }
  friend Variable exp(const Variable& x) { return x.through("exp"); }
  friend Variable expm1(const Variable& x) { return x.through("expm1"); }
  friend Variable log(const Variable& x) { return x.through("log"); }
  friend Variable log1p(const Variable& x) { return x.through("log1p"); }

 private:
  Variable through(std::string_view function) const { return Variable(fmt::format("{}({})", function, name_)); }

  std::string name_;
};

void repeat(const Variable& /*kind*/, int most, auto step) {
  const Variable n = 1;
  listing.text += fmt::format("for (; {0} <= {1}; {0} += 1) {{\n", n.name(), most);
  when(step(n), [] { listing.text += "break;\n"; });
  listing.text += "}\n";
}

constexpr std::string_view kIncompleteFunctions = R"(
__attribute__((noinline)) real {0}_real(real a, real b, real odds) {{
{1}return {2};
}}

reals {0}_reals(reals a, reals b, reals odds) {{
  real first[LANES], second[LANES], third[LANES];
  STORE(a, first);
  STORE(b, second);
  STORE(odds, third);
  for (int k = 0; k < LANES; ++k) first[k] = {0}_real(first[k], second[k], third[k]);
  return LOAD(first);
}}
)";

template <int kOrder>
std::string functions_for(ir::Op op, std::string_view kernels, Precision precision) {
  const std::string_view name = ir::info(op).name;
  if (kernels.find(fmt::format("{}_real", name)) == std::string_view::npos) return {};
  listing = {.precision = precision};
  const Variable a("a");
  const Variable b("b");
  const Variable odds("odds");
  const Variable result = ir::special::log_incomplete<kOrder>(a, b, odds);
  return fmt::format(kIncompleteFunctions, name, std::exchange(listing.text, {}), result.name());
}

}  // namespace

std::string incomplete_functions(std::string_view kernels, Precision precision) {
  return functions_for<0>(ir::Op::LogIncomplete, kernels, precision) +
         functions_for<1>(ir::Op::LogIncompleteSlope, kernels, precision) +
         functions_for<2>(ir::Op::LogIncompleteCurvature, kernels, precision);
}

}  // namespace vecfuse::opencl
