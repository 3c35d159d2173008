vecfuse_library(vecfuse_ir SOURCES
  builder.cpp contract.cpp derivative.cpp expand.cpp factor_sums.cpp fold.cpp forward.cpp frame.cpp graph.cpp hoist.cpp
  lower.cpp memory.cpp plan.cpp print.cpp program.cpp reverse.cpp scalar.cpp schedule.cpp size.cpp slopes.cpp
  special.cpp structure.cpp transcript.cpp value.cpp verify.cpp limits.cpp outline.cpp
  gamma.cpp row_order.cpp specialise.cpp split_logs.cpp variant.cpp)
