add_executable(docs_engines engines.cpp)
target_link_libraries(docs_engines PRIVATE vecfuse::vecfuse Threads::Threads)
set_target_properties(docs_engines PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME docs_engines COMMAND docs_engines)

# The pages show the default build.
if(VECFUSE_JIT AND VECFUSE_OPENCL)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  add_test(NAME docs COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_manual.py --programs ${programs})
  add_test(NAME docs_checker COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_check_manual.py ${programs})
  # With no OpenCL device, since drivers take many seconds to build the examples' kernels.
  set_tests_properties(docs docs_checker PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR})
endif()
