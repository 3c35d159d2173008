# The whole library as static archives, internals included: for the shared library, the Python module and some tests.
vecfuse_library(vecfuse_api
  SOURCES bind.cpp c_boundary.cpp c_calls.cpp c_model.cpp model.cpp strategies.cpp workspace.cpp workspace_pool.cpp
          files.cpp fitted_data.cpp memory_need.cpp tailor.cpp
  USES vecfuse_lang vecfuse_io vecfuse_interp vecfuse_ir)
set(diagnosis cross_check.cpp dump.cpp explain.cpp finite_differences.cpp non_finite.cpp parting.cpp probe.cpp scene.cpp
              sighting.cpp trace.cpp)
list(TRANSFORM diagnosis PREPEND diagnosis/)
target_sources(vecfuse_api PRIVATE c_diagnose.cpp ${diagnosis})
# They run once, after a failure, so the time to compile them matters more than their own.
set_source_files_properties(c_diagnose.cpp ${diagnosis} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
target_compile_definitions(vecfuse_api PRIVATE VECFUSE_VERSION="${PROJECT_VERSION}")
if(TARGET vecfuse_jit)
  target_link_libraries(vecfuse_api PRIVATE vecfuse_jit)
  target_compile_definitions(vecfuse_api PRIVATE VECFUSE_JIT)
endif()
if(TARGET vecfuse_opencl)
  target_link_libraries(vecfuse_api PRIVATE vecfuse_opencl)
  target_compile_definitions(vecfuse_api PRIVATE VECFUSE_OPENCL)
endif()

# libvecfuse.so: the same objects, showing only the public names. Those are defined in these three folders.
add_library(vecfuse_shared SHARED $<TARGET_OBJECTS:vecfuse_api> $<TARGET_OBJECTS:vecfuse_lang> $<TARGET_OBJECTS:vecfuse_ir>)
add_library(vecfuse::vecfuse ALIAS vecfuse_shared)
target_link_libraries(vecfuse_shared PRIVATE vecfuse_api)
target_include_directories(vecfuse_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# A project that has not enabled C++ cannot be asked for a version of it.
target_compile_features(vecfuse_shared INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)

include(${PROJECT_SOURCE_DIR}/cmake/exports.cmake)
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
vecfuse_write_exports(${exports})
# nodelete: the JIT's engine lasts as long as the process, so dlclose must not take its code away.
target_link_options(vecfuse_shared PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete)
set_target_properties(vecfuse_shared PROPERTIES
  OUTPUT_NAME vecfuse EXPORT_NAME vecfuse VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
