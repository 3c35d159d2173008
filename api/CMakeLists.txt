# The whole library as static archives, internals included: for the shared library, the Python module and some tests.
# The tools of diagnosis lie between the rest and its C interface, so they are in the same archive.
vecfuse_library(vecfuse_api FOLDERS ../diagnosis EXCEPT /numeric/ COLD diagnosis
  USES vecfuse_numeric vecfuse_lang vecfuse_stats vecfuse_io vecfuse_interp vecfuse_ir nlohmann_json::nlohmann_json)
target_compile_definitions(vecfuse_api PRIVATE VECFUSE_VERSION="${PROJECT_VERSION}")
if(TARGET vecfuse_jit)
  target_link_libraries(vecfuse_api PRIVATE vecfuse_jit)
  target_compile_definitions(vecfuse_api PRIVATE VECFUSE_JIT)
endif()
if(TARGET vecfuse_opencl)
  target_link_libraries(vecfuse_api PRIVATE vecfuse_opencl)
  target_compile_definitions(vecfuse_api PRIVATE VECFUSE_OPENCL)
endif()

# libvecfuse.so: the same objects, showing only the public names. Those are defined in these libraries.
add_library(vecfuse_shared SHARED $<TARGET_OBJECTS:vecfuse_api> $<TARGET_OBJECTS:vecfuse_lang>
                                  $<TARGET_OBJECTS:vecfuse_stats> $<TARGET_OBJECTS:vecfuse_ir>)
if(VECFUSE_PYTHON)
  add_library(vecfuse::vecfuse ALIAS vecfuse_api)  # The module holds the only copy.
else()
  add_library(vecfuse::vecfuse ALIAS vecfuse_shared)
endif()
target_link_libraries(vecfuse_shared PRIVATE vecfuse_api)
target_include_directories(vecfuse_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# A project that has not enabled C++ cannot be asked for a version of it.
target_compile_features(vecfuse_shared INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)

if(VECFUSE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(VECFUSE_MPI AND MPI_CXX_FOUND)
  add_library(vecfuse_mpi INTERFACE)
  add_library(vecfuse::mpi ALIAS vecfuse_mpi)
  target_link_libraries(vecfuse_mpi INTERFACE vecfuse_shared MPI::MPI_CXX)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/exports.cmake)
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
vecfuse_write_exports(${exports})
# nodelete: the JIT's engine lasts as long as the process, so dlclose must not take its code away.
target_link_options(vecfuse_shared PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete)
set_target_properties(vecfuse_shared PROPERTIES
  OUTPUT_NAME vecfuse EXPORT_NAME vecfuse VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
