vecfuse_test(core SOURCES api_test.cpp conformance_test.cpp edge_test.cpp ir_test.cpp USES vecfuse_api)
