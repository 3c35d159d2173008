add_executable(workload_data EXCLUDE_FROM_ALL workload_data.cpp)
target_link_libraries(workload_data PRIVATE vecfuse_bench vecfuse::vecfuse fmt::fmt)
