# One program, run several times: each run has its driver, and the part of the tests that is worth that driver's time.
add_executable(test_opencl conformance_test.cpp driver_test.cpp parallel_test.cpp shim.cpp)
target_link_libraries(test_opencl PRIVATE vecfuse_test_support vecfuse_api vecfuse_opencl vecfuse_ir ${CMAKE_DL_LIBS})
set_target_properties(test_opencl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(caches ${PROJECT_BINARY_DIR}/opencl-cache)
set(environment POCL_CACHE_DIR=${caches}/pocl MESA_SHADER_CACHE_DIR=${caches}
                LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
file(MAKE_DIRECTORY ${caches})

# opencl_run(NAME COMMAND ... [WITH VARIABLE=VALUE ...])
function(opencl_run name)
  cmake_parse_arguments(ARG "" "" "COMMAND;WITH" ${ARGN})
  add_test(NAME opencl_${name} COMMAND ${ARG_COMMAND})
  set_tests_properties(opencl_${name} PROPERTIES LABELS opencl ENVIRONMENT "${environment};${ARG_WITH}")
endfunction()

set(pocl VECFUSE_TEST_DEVICE=portable)
if(VECFUSE_SANITIZE)
  # On AMD's CPUs Mesa's Clover leaks from a module that it has unloaded by then, which no suppression can name.
  list(APPEND pocl OCL_ICD_VENDORS=pocl.icd)
endif()
opencl_run(driver COMMAND test_opencl [driver] WITH ${pocl})
if(VECFUSE_SANITIZE)
  opencl_run(pocl COMMAND test_opencl [parallel],[threads] WITH ${pocl})
  return()
endif()

opencl_run(pocl COMMAND test_opencl [ops],[random],[special],[parallel],[limits],[inputs],[threads] WITH ${pocl})
opencl_run(pocl_group_1 COMMAND test_opencl [gpu-code] WITH ${pocl} POCL_MAX_WORK_GROUP_SIZE=1)
opencl_run(pocl_group_12 COMMAND test_opencl [parallel] WITH ${pocl} POCL_MAX_WORK_GROUP_SIZE=12)
opencl_run(pocl_group_64 COMMAND test_opencl [gpu-code] WITH ${pocl} POCL_MAX_WORK_GROUP_SIZE=64)
opencl_run(rusticl COMMAND test_opencl [values],[special],[parallel]
           WITH VECFUSE_TEST_DEVICE=rusticl VECFUSE_TEST_PRECISION=f32 RUSTICL_ENABLE=llvmpipe)
opencl_run(oclgrind COMMAND ${CMAKE_COMMAND} -DOCLGRIND=oclgrind -DPROGRAM=$<TARGET_FILE:test_opencl>
           -DTESTS=[values],[simulator] -DLOG=${CMAKE_CURRENT_BINARY_DIR}/oclgrind.log
           -P ${CMAKE_CURRENT_SOURCE_DIR}/oclgrind.cmake)

if(VECFUSE_TOOLS)
  target_sources(test_opencl PRIVATE command_test.cpp diagnosis_test.cpp ${PROJECT_SOURCE_DIR}/cli/device_test.cpp)
  target_link_libraries(test_opencl PRIVATE vecfuse_io)
  target_compile_definitions(test_opencl PRIVATE VECFUSE_PROGRAM="$<TARGET_FILE:vecfuse_cli>"
                                                 VECFUSE_FUSEBENCH="$<TARGET_FILE:fusebench>")
  add_dependencies(test_opencl vecfuse_cli fusebench)
  opencl_run(commands COMMAND test_opencl [commands] WITH ${pocl})
endif()
