vecfuse_test(memory SOURCES memory_test.cpp USES vecfuse_io)
