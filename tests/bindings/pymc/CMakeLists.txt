# The Python module on this build's own objects, for scripts/test-pymc. A wheel would compile them all again.
set(Python_EXECUTABLE ${VECFUSE_TEST_PYTHON})
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

set(folder ${PROJECT_SOURCE_DIR}/bindings/python)
file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
list(FILTER sources EXCLUDE REGEX opencl_loader)
nanobind_add_module(test_python_module NB_DOMAIN vecfuse NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(test_python_module PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_python_module PRIVATE vecfuse_api ${fmt_library} Python::NumPy)
target_link_options(test_python_module PRIVATE LINKER:--version-script=${folder}/exports.map)
set_target_properties(test_python_module PROPERTIES OUTPUT_NAME _core)
