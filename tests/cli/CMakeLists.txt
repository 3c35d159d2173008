vecfuse_test(cli SOURCES arrays_test.cpp eval_test.cpp USES vecfuse_io)
target_compile_definitions(test_cli PRIVATE VECFUSE_PROGRAM="${programs}/vecfuse")
add_dependencies(test_cli vecfuse_cli)
