#pragma once

#include <optional>
#include <string>

#include "vecfuse/model.hpp"

namespace vecfuse::cli {

/// The flags that say where a program runs.
struct StrategyArguments {
  std::optional<std::string> strategy;
  std::string device;
  std::optional<std::string> precision;
  std::optional<int> threads;

  Options options() const {
    Options options{
        .device = device, .precision = parse_precision(precision.value_or("f64")), .threads = threads.value_or(1)};
    if (strategy) options.strategy = parse_strategy(*strategy);
    return options;
  }
};

}  // namespace vecfuse::cli
