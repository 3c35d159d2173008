# vecfuse and fusebench as functions of the module, so that a wheel has one copy of the library, LLVM and libstdc++.
find_package(CLI11 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.cpp)
set(cli_main ${PROJECT_SOURCE_DIR}/cli/main.cpp)
set(bench_main ${PROJECT_SOURCE_DIR}/bench/main.cpp)
add_library(vecfuse_programs OBJECT ${cli_sources} ${bench_main})
target_link_libraries(vecfuse_programs PRIVATE vecfuse_track vecfuse_bench vecfuse_io CLI11::CLI11 ${fmt_library})
set_source_files_properties(${cli_main} PROPERTIES COMPILE_DEFINITIONS main=vecfuse_main)
set_source_files_properties(${bench_main} PROPERTIES COMPILE_DEFINITIONS main=fusebench_main)
set_source_files_properties(${cli_main} ${bench_main} PROPERTIES
  COMPILE_OPTIONS "-O0;-include;${CMAKE_CURRENT_SOURCE_DIR}/mains.hpp")
target_link_libraries(vecfuse_python PRIVATE vecfuse_programs)

# The linker keeps the first copy of an inline function. The tools' copies may be unoptimised, or need AVX-512, so the
# library's must all come before them.
foreach(part api numeric lang stats io jit opencl interp ir kernels os)
  if(TARGET vecfuse_${part})
    target_link_options(vecfuse_python PRIVATE LINKER:--whole-archive,$<TARGET_FILE:vecfuse_${part}>,--no-whole-archive)
  endif()
endforeach()

install(FILES _vecfuse_programs.py DESTINATION . COMPONENT python)
