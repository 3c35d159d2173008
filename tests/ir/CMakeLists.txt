vecfuse_test(ir SOURCES array/array_test.cpp edge_test.cpp passes/passes_test.cpp link_test.cpp USES vecfuse_api)
vecfuse_test(arrays SOURCES lower/lowering_test.cpp lower/naive_evaluator.cpp lower/random_arrays.cpp
             lower/random_test.cpp USES vecfuse_api)
vecfuse_test(recurrences SOURCES recurrences/ode_test.cpp recurrences/random_scan_test.cpp recurrences/scan_test.cpp
             USES vecfuse_api)
vecfuse_test(rewrites SOURCES specialise/accuracy_test.cpp specialise/property_test.cpp specialise/rewrites_test.cpp
             USES vecfuse_api)

# One suite, run once for each back end. ../opencl-backend runs it on its drivers.
vecfuse_test_program(conformance SOURCES conformance_test.cpp)
foreach(strategy arena loops fused jit)
  if(VECFUSE_JIT OR NOT strategy STREQUAL jit)
    add_test(NAME conformance_${strategy} COMMAND test_conformance)
    set_tests_properties(conformance_${strategy} PROPERTIES ${slow} ENVIRONMENT VECFUSE_TEST_STRATEGY=${strategy})
  endif()
endforeach()
if(VECFUSE_SANITIZE)
  add_test(NAME conformance_brief COMMAND test_conformance [values],[few-programs],[guard-pages])
endif()
