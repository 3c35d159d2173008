vecfuse_test(api SOURCES api_test.cpp arrays_test.cpp replace_test.cpp USES vecfuse_api)

vecfuse_test(embed SOURCES c/builder_test.cpp c/c_test.cpp c/callbacks_test.cpp fork_test.cpp guest_test.cpp
                           host_functions_test.cpp stack_test.cpp
             USES Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(test_embed PRIVATE VECFUSE_EXAMPLES="${examples}"
                                              VECFUSE_LOCALES="${CMAKE_CURRENT_BINARY_DIR}")
if(VECFUSE_SANITIZE)
  target_compile_definitions(test_embed PRIVATE VECFUSE_SANITIZED)
endif()
add_dependencies(test_embed build_graph fit_schools two_threads)

# These check their own results.
foreach(example host_function host_function_in_scan)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()

# A locale with a decimal comma, made here since few machines have one installed.
add_test(NAME embed_make_locale COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma)
set_tests_properties(embed_make_locale PROPERTIES FIXTURES_SETUP comma_locale)
add_test(NAME embed_locale COMMAND test_embed [locale])
set_tests_properties(embed_locale PROPERTIES FIXTURES_REQUIRED comma_locale)

# Processes of their own, for what happens at load and at exit. Sanitizers take over both, and malloc.
if(NOT VECFUSE_SANITIZE)
  add_executable(embed_host host.cpp)
  target_include_directories(embed_host PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(embed_host PRIVATE vecfuse::vecfuse ${CMAKE_DL_LIBS})
  set_target_properties(embed_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} ENABLE_EXPORTS ON)
  add_test(NAME embed_host COMMAND embed_host)
  set_tests_properties(embed_host PROPERTIES FAIL_REGULAR_EXPRESSION ".")  # Nothing may be printed.

  find_package(OpenCL QUIET)
  if(OpenCL_FOUND AND VECFUSE_JIT)
    add_executable(embed_pocl pocl.c)
    target_include_directories(embed_pocl PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(embed_pocl PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
    set_target_properties(embed_pocl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_dependencies(embed_pocl vecfuse_shared)
    foreach(order before after)
      add_test(NAME embed_pocl_${order} COMMAND embed_pocl $<TARGET_FILE:vecfuse_shared> ${order})
      set_tests_properties(embed_pocl_${order} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT POCL_KERNEL_CACHE=0)
    endforeach()
  endif()
endif()

add_test(NAME embed_exports COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNM=${CMAKE_NM}
         -DLIBRARY=$<TARGET_FILE:vecfuse_shared> -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)

if(VECFUSE_INSTALL AND NOT VECFUSE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME embed_package COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
           -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DCC=${CMAKE_C_COMPILER} -DMAJOR=${PROJECT_VERSION_MAJOR}
           -DMINOR=${PROJECT_VERSION_MINOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/package.cmake)
endif()

# The outside consumer's source, here as a project that has vecfuse as a subdirectory would build it.
add_executable(embed_engine consumer/engine.cpp)
target_link_libraries(embed_engine PRIVATE vecfuse::vecfuse)
set_target_properties(embed_engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME embed_engine COMMAND embed_engine)

if(TARGET vecfuse::mpi)
  vecfuse_test_program(mpi SOURCES ranks/mpi_test.cpp USES vecfuse::mpi)

  # Open MPI must be told that root may run it, and more ranks than cores. It does not free all its memory.
  set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader
    OMPI_MCA_hwloc_base_binding_policy=none ASAN_OPTIONS=detect_leaks=0)
  function(mpi_test name ranks)
    add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)  # For a rank left waiting.
  endfunction()
  foreach(ranks 1 2 3)
    mpi_test(mpi_${ranks} ${ranks} $<TARGET_FILE:test_mpi>)
  endforeach()
  mpi_test(mpi_example 2 $<TARGET_FILE:mpi_logistic> 20001)
  set_tests_properties(mpi_example PROPERTIES PASS_REGULAR_EXPRESSION "alpha 0\\.[23][0-9]+ .*\n[1-9][0-9] bytes")
  # One rank fails alone, on its argument, while the other waits in bind.
  mpi_test(mpi_example_abort 1 $<TARGET_FILE:mpi_logistic> 100
           : ${MPIEXEC_NUMPROC_FLAG} 1 $<TARGET_FILE:mpi_logistic> many)
  set_tests_properties(mpi_example_abort PROPERTIES PASS_REGULAR_EXPRESSION stoul TIMEOUT 120)
endif()
