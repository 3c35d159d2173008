#pragma once

#include <array>
#include <vector>

#include "tests/support/unwritten.hpp"
#include "vecfuse/vecfuse.hpp"

// A small model whose results are exact in doubles.
namespace vecfuse::test::sample {

inline constexpr const char* kText =
    "data y[N], X[N, 2]\n"
    "param a, b[2]\n"
    "r = y - a - X @ b\n"
    "output lp = -0.5 * sum(r * r)\n"
    "output r\n";
using Triple = std::array<double, 3>;
inline constexpr Triple kPoint{1, 0.5, 2};
inline constexpr double kValue = -11.125;
inline constexpr Triple kGradient{-0.5, 2.5, 0.5};

inline Model model(const Options& options = {}) {
  return Compiled(parse(kText), options)
      .bind({{"y", std::vector{0.5, 0.0, 7.0}}, {"X", Array(3, 2, {1, 0, 0, 1, 1, 1})}});
}

inline bool is_right(const Model& bound) {
  Triple gradient = unwritten<3>();
  return Workspace(bound).gradient(kPoint, gradient) == kValue && gradient == kGradient;
}

}  // namespace vecfuse::test::sample
