vecfuse_test(embed SOURCES c_test.cpp fork_test.cpp guest_test.cpp stack_test.cpp
             USES Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(test_embed PRIVATE VECFUSE_EXAMPLES="${PROJECT_BINARY_DIR}/examples"
                                              VECFUSE_LOCALES="${CMAKE_CURRENT_BINARY_DIR}")
if(VECFUSE_SANITIZE)
  target_compile_definitions(test_embed PRIVATE VECFUSE_SANITIZED)
endif()
add_dependencies(test_embed fit_schools two_threads)

if(VECFUSE_JIT)
  vecfuse_test(code_memory SOURCES code_memory_test.cpp USES Threads::Threads)
endif()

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
add_test(NAME embed_manual COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake)

if(VECFUSE_INSTALL AND NOT VECFUSE_SANITIZE)
  add_test(NAME embed_package COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
           -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DCC=${CMAKE_C_COMPILER} -DMAJOR=${PROJECT_VERSION_MAJOR}
           -DMINOR=${PROJECT_VERSION_MINOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/package.cmake)
endif()

# The outside consumer's source, here as a project that has vecfuse as a subdirectory would build it.
add_executable(embed_engine consumer/engine.cpp)
target_link_libraries(embed_engine PRIVATE vecfuse::vecfuse)
set_target_properties(embed_engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME embed_engine COMMAND embed_engine)
