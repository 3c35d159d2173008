find_package(nlohmann_json REQUIRED)

vecfuse_test(bench
  SOURCES harness/checks_test.cpp command_test.cpp track/history_test.cpp parts_test.cpp track/report_test.cpp track/statistics_test.cpp
          track/tracking_test.cpp
  USES vecfuse_bench vecfuse_track vecfuse_io nlohmann_json::nlohmann_json)
target_compile_definitions(test_bench PRIVATE VECFUSE_FUSEBENCH="${programs}/fusebench"
                                              VECFUSE_MODELS="${PROJECT_SOURCE_DIR}/models")
set_property(SOURCE track/report_test.cpp track/tracking_test.cpp PROPERTY COMPILE_DEFINITIONS VECFUSE_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(test_bench fusebench)
# The OpenCL rows are slow to build, and have their tests in ../opencl-backend.
set_tests_properties(bench PROPERTIES ${no_opencl})

# On CPUs without AVX-512, and without AVX. A sanitizer's shadow memory does not fit under the emulator.
find_program(VECFUSE_QEMU qemu-x86_64)
if(VECFUSE_QEMU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT VECFUSE_SANITIZE)
  foreach(cpu Haswell Nehalem)
    add_test(NAME bench_on_${cpu} COMMAND ${VECFUSE_QEMU} -cpu ${cpu} $<TARGET_FILE:fusebench> --n 37 --check-only)
    set_tests_properties(bench_on_${cpu} PROPERTIES ${no_opencl})
  endforeach()
endif()
