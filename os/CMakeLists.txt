vecfuse_library(vecfuse_os)
