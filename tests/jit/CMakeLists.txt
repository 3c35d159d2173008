vecfuse_test(variants SOURCES optimisation_test.cpp outline_test.cpp variant_test.cpp USES vecfuse_api)
vecfuse_test(code_memory SOURCES runtime/code_memory_test.cpp USES Threads::Threads)

if(VECFUSE_HAS_THREADS)
  vecfuse_test(threads SOURCES runtime/threads_test.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
  # A sanitizer's allocator is not safe across such a fork, and QEMU aborts when the child starts a thread.
  if(VECFUSE_SANITIZE OR CMAKE_CROSSCOMPILING)
    target_compile_definitions(test_threads PRIVATE VECFUSE_NO_FORK_AMID_THREADS)
  endif()
  add_test(NAME threads_alone COMMAND test_threads [alone])
endif()
