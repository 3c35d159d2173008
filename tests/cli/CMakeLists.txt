vecfuse_test(cli SOURCES eval_test.cpp ../fuzz/exercise.cpp ../fuzz/mutations_test.cpp
             ../diagnosis/commands_test.cpp ../diagnosis/library_test.cpp ../diagnosis/slopes_test.cpp USES vecfuse_io)
target_compile_definitions(test_cli PRIVATE VECFUSE_PROGRAM="$<TARGET_FILE:vecfuse_cli>"
                                            VECFUSE_FUZZ_SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds"
                                            VECFUSE_DUMPS="${PROJECT_SOURCE_DIR}/tests/diagnosis/dumps")
# A cross-check in the test's own process would otherwise open a device.
set_tests_properties(cli PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=${CMAKE_CURRENT_SOURCE_DIR})
add_dependencies(test_cli vecfuse_cli)
