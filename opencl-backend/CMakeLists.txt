find_package(OpenCL 1.2 REQUIRED)

vecfuse_library(vecfuse_opencl USES vecfuse_ir)
target_link_libraries(vecfuse_opencl PUBLIC OpenCL::OpenCL)
target_compile_definitions(vecfuse_opencl PUBLIC CL_TARGET_OPENCL_VERSION=120)
