vecfuse_library(vecfuse_stats USES vecfuse_ir)
