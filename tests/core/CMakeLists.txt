vecfuse_test(core SOURCES api_test.cpp conformance_test.cpp edge_test.cpp ir_test.cpp link_test.cpp property_test.cpp
  variant_test.cpp
  USES vecfuse_api FILTER ~[slow])
target_compile_definitions(test_core PRIVATE $<$<BOOL:${VECFUSE_JIT}>:VECFUSE_JIT>)
# Apart, so that both halves run at once.
add_test(NAME core_slow COMMAND test_core [slow])
