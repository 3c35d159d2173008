find_package(Catch2 REQUIRED)

add_library(vecfuse_test_support STATIC
            support/chosen.cpp support/entrywise.cpp support/harness.cpp support/main.cpp support/op_cases.cpp
            support/plain_program.cpp support/properties.cpp support/random_program.cpp)
# Test code is slow to optimise and gains nothing from it.
target_compile_options(vecfuse_test_support PUBLIC -O0)
target_include_directories(vecfuse_test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(vecfuse_test_support PUBLIC Catch2::Catch2 fmt::fmt)
target_precompile_headers(vecfuse_test_support PRIVATE ${common_headers} support/catch.hpp)
# All of Catch2's own code, which is slow to instrument.
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all SKIP_PRECOMPILE_HEADERS ON)

target_compile_definitions(vecfuse_test_support PUBLIC $<$<BOOL:${VECFUSE_HAS_THREADS}>:VECFUSE_THREADS>)

# A program of tests: vecfuse_test_program(NAME SOURCES ... [USES ...]). It runs on the shared library, unless it uses
# vecfuse_api to reach internals.
function(vecfuse_test_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  if(NOT vecfuse_api IN_LIST ARG_USES)
    list(APPEND ARG_USES vecfuse::vecfuse)
  endif()
  add_executable(test_${name} ${ARG_SOURCES})
  target_link_libraries(test_${name} PRIVATE vecfuse_test_support ${ARG_USES})
  target_precompile_headers(test_${name} REUSE_FROM vecfuse_test_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

# The same, with one run of all its tests.
function(vecfuse_test name)
  vecfuse_test_program(${ARGV})
  add_test(NAME ${name} COMMAND test_${name} ${selection})
endfunction()

# Where tests find the programs that they start. In a cross build, each is a script that starts it under the emulator.
set(programs ${PROJECT_BINARY_DIR}/bin)
set(examples ${PROJECT_BINARY_DIR}/examples)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(programs ${CMAKE_CURRENT_BINARY_DIR}/emulated)
  set(examples ${programs})
  set(selection ~[native]~[.])
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  foreach(target vecfuse_cli fusebench build_graph fit_schools two_threads)
    if(TARGET ${target})
      # With the script as its own name, since fusebench starts itself.
      file(GENERATE OUTPUT ${programs}/$<TARGET_FILE_NAME:${target}>
           CONTENT "#!/bin/sh\nQEMU_ARGV0=$0 exec '${emulator}' '$<TARGET_FILE:${target}>' \"$@\"\n"
           FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    endif()
  endforeach()
endif()

# For tests that take long: they start first, so that no core is left waiting, and scripts/test-sanitized skips them.
set(slow LABELS slow COST 100)
# For tests that must not find an OpenCL device: a folder without drivers.
set(no_opencl ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR})

vecfuse_test(harness SOURCES support/harness_test.cpp)
foreach(folder os kernels ir stats lang io api diagnosis fuzz models)
  add_subdirectory(${folder})
endforeach()
if(VECFUSE_JIT)
  add_subdirectory(jit)
endif()
if(VECFUSE_OPENCL)
  add_subdirectory(opencl-backend)
endif()
if(VECFUSE_TOOLS)
  add_subdirectory(cli)
  add_subdirectory(bench)
  add_subdirectory(docs)
endif()
if(EXISTS "${VECFUSE_TEST_PYTHON}")
  add_subdirectory(bindings/pymc EXCLUDE_FROM_ALL)
endif()
