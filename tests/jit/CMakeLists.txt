vecfuse_test(variants SOURCES variant_test.cpp USES vecfuse_api)
target_compile_definitions(test_variants PRIVATE $<$<BOOL:${VECFUSE_JIT}>:VECFUSE_JIT>)

if(VECFUSE_JIT)
  vecfuse_test(code_memory SOURCES code_memory_test.cpp USES Threads::Threads)
endif()

if(VECFUSE_HAS_THREADS)
  vecfuse_test(threads SOURCES threads_test.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
  if(VECFUSE_SANITIZE)
    target_compile_definitions(test_threads PRIVATE VECFUSE_SANITIZED)
  endif()
  add_test(NAME threads_alone COMMAND test_threads [alone])
endif()
