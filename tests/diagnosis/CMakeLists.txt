vecfuse_test(diagnosis SOURCES arrays_test.cpp library_test.cpp routines_test.cpp slopes_test.cpp USES vecfuse_io)
target_compile_definitions(test_diagnosis PRIVATE VECFUSE_DUMPS="${CMAKE_CURRENT_SOURCE_DIR}/dumps")
set_tests_properties(diagnosis PROPERTIES ${no_opencl})  # A cross-check would open a device.

if(VECFUSE_TOOLS)
  target_sources(test_diagnosis PRIVATE commands_test.cpp)
  target_compile_definitions(test_diagnosis PRIVATE VECFUSE_PROGRAM="${programs}/vecfuse")
  add_dependencies(test_diagnosis vecfuse_cli)
endif()
