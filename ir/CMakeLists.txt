vecfuse_library(vecfuse_ir SOURCES
  assumptions.cpp builder.cpp contract.cpp derivative.cpp exactness.cpp expand.cpp factor_sums.cpp facts.cpp fold.cpp
  fork_guard.cpp forward.cpp frame.cpp gamma.cpp graph.cpp hoist.cpp inline_calls.cpp limits.cpp links.cpp lower.cpp
  memory.cpp outline.cpp plan.cpp print.cpp program.cpp reverse.cpp row_order.cpp scalar.cpp schedule.cpp size.cpp
  slopes.cpp special.cpp specialise.cpp split.cpp split_logs.cpp structure.cpp transcript.cpp value.cpp variant.cpp
  verify.cpp zero_weights.cpp)
