vecfuse_library(vecfuse_stats COLD "stats|cdf" USES vecfuse_ir)
