find_package(OpenCL 1.2 REQUIRED)

vecfuse_library(vecfuse_opencl USES vecfuse_ir SOURCES
  backend.cpp context.cpp devices.cpp driver.cpp kernel.cpp layout.cpp queue.cpp runner.cpp shared_kernels.cpp
  special.cpp stage_kernels.cpp syntax.cpp threads.cpp uploads.cpp)
target_link_libraries(vecfuse_opencl PUBLIC OpenCL::OpenCL)
target_compile_definitions(vecfuse_opencl PUBLIC CL_TARGET_OPENCL_VERSION=120)
