vecfuse_test(io SOURCES labels/arrays_test.cpp labels/labels_test.cpp readers_test.cpp routines_test.cpp
                        csv/tables_test.cpp USES vecfuse_io)
target_compile_definitions(test_io PRIVATE VECFUSE_DUMPS="${PROJECT_SOURCE_DIR}/tests/diagnosis/dumps")
