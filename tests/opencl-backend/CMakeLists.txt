# One program, run several times: each run has its driver, and the part of the tests that is worth that driver's time.
vecfuse_test_program(opencl SOURCES driver_test.cpp parallel_test.cpp shim.cpp special_test.cpp
                     USES vecfuse_api vecfuse_opencl vecfuse_ir ${CMAKE_DL_LIBS})

set(caches ${PROJECT_BINARY_DIR}/opencl-cache)
set(environment VECFUSE_TEST_STRATEGY=opencl POCL_CACHE_DIR=${caches}/pocl MESA_SHADER_CACHE_DIR=${caches}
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

opencl_run(conformance COMMAND test_conformance ~[host]~[.] WITH ${pocl})
set_tests_properties(opencl_conformance PROPERTIES COST 100)
opencl_run(recurrences COMMAND test_recurrences [opencl] WITH ${pocl})
opencl_run(arrays COMMAND test_arrays [opencl] WITH ${pocl})
opencl_run(pocl COMMAND test_opencl [special],[parallel],[limits],[inputs],[threads] WITH ${pocl})
opencl_run(densities COMMAND test_stats [device] WITH ${pocl})
opencl_run(pocl_group_1 COMMAND test_opencl [gpu-code] WITH ${pocl} POCL_MAX_WORK_GROUP_SIZE=1)
opencl_run(pocl_group_12 COMMAND test_opencl [parallel] WITH ${pocl} POCL_MAX_WORK_GROUP_SIZE=12)
opencl_run(pocl_group_64 COMMAND test_opencl [gpu-code] WITH ${pocl} POCL_MAX_WORK_GROUP_SIZE=64)
set(rusticl VECFUSE_TEST_DEVICE=rusticl VECFUSE_TEST_PRECISION=f32 RUSTICL_ENABLE=llvmpipe)
opencl_run(rusticl COMMAND test_opencl [special],[parallel] WITH ${rusticl})
opencl_run(rusticl_conformance COMMAND test_conformance [values] WITH ${rusticl})

# Oclgrind exits 0 whatever it finds, and starts its log file afresh with each context, so its messages are matched.
add_library(keep_buffers MODULE keep_buffers.c)
function(oclgrind_run name program tests)
  opencl_run(${name} COMMAND oclgrind --check-api --data-races --uniform-writes --uninitialized
             sh -c [[LD_PRELOAD=$0:$LD_PRELOAD exec "$@"]] $<TARGET_FILE:keep_buffers> $<TARGET_FILE:${program}> ${tests})
  set_tests_properties(opencl_${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel:|Oclgrind|OCLGRIND")
endfunction()
oclgrind_run(oclgrind test_opencl [simulator])
oclgrind_run(oclgrind_conformance test_conformance [values])

if(VECFUSE_TOOLS)
  target_sources(test_opencl PRIVATE command_test.cpp diagnosis_test.cpp ${PROJECT_SOURCE_DIR}/cli/device_test.cpp)
  target_link_libraries(test_opencl PRIVATE vecfuse_io)
  target_compile_definitions(test_opencl PRIVATE VECFUSE_PROGRAM="${programs}/vecfuse"
                                                 VECFUSE_FUSEBENCH="${programs}/fusebench")
  add_dependencies(test_opencl vecfuse_cli fusebench)
  opencl_run(commands COMMAND test_opencl [commands] WITH ${pocl})
endif()
