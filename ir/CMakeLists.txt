vecfuse_library(vecfuse_ir COLD "array|autodiff|lower|passes|vector" USES vecfuse_kernels vecfuse_os)
