find_package(CLI11 REQUIRED)

add_executable(vecfuse_cli check.cpp device_test.cpp devices.cpp eval.cpp explain.cpp main.cpp replay.cpp report.cpp
                           request.cpp)
set_target_properties(vecfuse_cli PROPERTIES OUTPUT_NAME vecfuse)
target_link_libraries(vecfuse_cli PRIVATE vecfuse::vecfuse vecfuse_io CLI11::CLI11 fmt::fmt)
target_precompile_headers(vecfuse_cli PRIVATE ${common_headers})
# Nearly all of main.cpp is CLI11, which is slow to optimise and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
