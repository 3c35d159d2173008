#include <cmath>
#include <stdexcept>
#include <string>

#include "ir/math/evaluate.hpp"
#include "ir/math/special.hpp"

namespace vecfuse::ir {

ScalarFunction scalar_function(Op op) {
  switch (op) {
    case Op::Exp:
    case Op::ExpNonPositive: return [](double x, double, double) { return std::exp(x); };
    case Op::Expm1: return [](double x, double, double) { return std::expm1(x); };
    case Op::Log: return [](double x, double, double) { return std::log(x); };
    case Op::Log1p:
    case Op::Log1pUnit: return [](double x, double, double) { return std::log1p(x); };
    case Op::LogLess:
      return [](double x, double near, double) {
        return static_cast<double>(std::log(static_cast<long double>(x)) - near);
      };
    case Op::Log2: return [](double x, double, double) { return std::log2(x); };
    case Op::Log10: return [](double x, double, double) { return std::log10(x); };
    case Op::Sin: return [](double x, double, double) { return std::sin(x); };
    case Op::Cos: return [](double x, double, double) { return std::cos(x); };
    case Op::Tan: return [](double x, double, double) { return std::tan(x); };
    case Op::Atan: return [](double x, double, double) { return std::atan(x); };
    case Op::Erf: return [](double x, double, double) { return std::erf(x); };
    case Op::Erfc: return [](double x, double, double) { return special::erfc(x); };
    case Op::Lgamma: return [](double x, double, double) { return special::lgamma(x); };
    case Op::Polygamma: return [](double x, double order, double) { return special::polygamma(x, order); };
    case Op::Lbeta: return [](double a, double b, double) { return special::lbeta(a, b); };
    case Op::LogIncomplete: return special::log_incomplete_value;
    case Op::LogIncompleteSlope: return special::log_incomplete_slope;
    case Op::LogIncompleteCurvature: return special::log_incomplete_curvature;
    case Op::Pow: return [](double x, double y, double) { return std::pow(x, y); };
    case Op::Call:
      return
          [](double x, double op, double y) { return scalar_function(static_cast<Op>(static_cast<int>(op)))(x, y, 0); };
    default: throw std::logic_error("no scalar function for " + std::string(info(op).name));
  }
}

}  // namespace vecfuse::ir
