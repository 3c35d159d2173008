vecfuse_test(core SOURCES api_test.cpp conformance_test.cpp edge_test.cpp ir_test.cpp USES vecfuse_api FILTER ~[slow])
# Apart, so that both halves run at once.
add_test(NAME core_slow COMMAND test_core [slow])
