vecfuse_library(vecfuse_ir USES vecfuse_os)
