vecfuse_test(io SOURCES labels.cpp readers.cpp tables.cpp USES vecfuse_io)
target_compile_definitions(test_io PRIVATE VECFUSE_DUMPS="${PROJECT_SOURCE_DIR}/tests/diagnosis/dumps")
