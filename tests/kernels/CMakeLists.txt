vecfuse_test(dense_kernels SOURCES dense_test.cpp ../stats/naive_algebra.cpp USES vecfuse_kernels)
# Sanitizers take over malloc.
if(NOT VECFUSE_SANITIZE)
  vecfuse_test(dense_allocation SOURCES allocation_test.cpp)
endif()
