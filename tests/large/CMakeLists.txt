vecfuse_test(memory SOURCES memory_test.cpp USES vecfuse_io)

if(VECFUSE_HAS_THREADS)
  vecfuse_test(threads SOURCES threads_test.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
  if(VECFUSE_SANITIZE)
    target_compile_definitions(test_threads PRIVATE VECFUSE_SANITIZED)
  endif()
  add_test(NAME threads_alone COMMAND test_threads [alone])
endif()

if(TARGET vecfuse::mpi)
  add_executable(test_mpi mpi_test.cpp)
  target_link_libraries(test_mpi PRIVATE vecfuse_test_support vecfuse::mpi)
  set_target_properties(test_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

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
