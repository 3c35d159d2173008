find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
find_package(nanobind CONFIG REQUIRED)

# A domain of our own keeps the module's settings and exception translator from other users of nanobind.
nanobind_add_module(vecfuse_python STABLE_ABI NB_DOMAIN vecfuse NB_SUPPRESS_WARNINGS NOMINSIZE
                    arrays.cpp builder.cpp diagnosis.cpp fork_gate.cpp formulas.cpp host.cpp module.cpp)
target_include_directories(vecfuse_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(vecfuse_python PRIVATE vecfuse_api ${fmt_library} Python::NumPy)
if(VECFUSE_OPENCL)
  target_sources(vecfuse_python PRIVATE opencl_loader.cpp)
  target_link_libraries(vecfuse_python PRIVATE vecfuse_opencl ${CMAKE_DL_LIBS})
endif()
if(VECFUSE_TOOLS)
  add_subdirectory(programs)
endif()

# All but the entries is hidden, so that our LLVM and another in the process, such as Numba's, never meet.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(vecfuse_python PRIVATE LINKER:--version-script=${exports})
set_target_properties(vecfuse_python PROPERTIES OUTPUT_NAME _core LINK_DEPENDS ${exports})

install(TARGETS vecfuse_python LIBRARY DESTINATION vecfuse COMPONENT python)
if(SKBUILD_METADATA_DIR)
  include(${PROJECT_SOURCE_DIR}/cmake/licences.cmake)
endif()
