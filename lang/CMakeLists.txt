vecfuse_library(vecfuse_lang COLD lang USES vecfuse_stats vecfuse_io)
