find_package(CLI11 REQUIRED)

add_executable(vecfuse_cli check.cpp device_test.cpp devices.cpp eval.cpp explain.cpp main.cpp replay.cpp report.cpp
                           request.cpp)
set_target_properties(vecfuse_cli PROPERTIES OUTPUT_NAME vecfuse)
target_link_libraries(vecfuse_cli PRIVATE vecfuse::vecfuse vecfuse_io CLI11::CLI11 ${fmt_library})
# As a library would be, so that it can share their precompiled headers.
target_compile_options(vecfuse_cli PRIVATE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
# Nearly all of main.cpp is CLI11, which is slow to optimise and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
vecfuse_unite(vecfuse_cli COLD cli)
