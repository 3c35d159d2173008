vecfuse_test(ir SOURCES conformance_test.cpp edge_test.cpp ir_test.cpp link_test.cpp property_test.cpp
  USES vecfuse_api FILTER ~[slow])
# Apart, so that both halves run at once.
add_test(NAME ir_slow COMMAND test_ir [slow])
