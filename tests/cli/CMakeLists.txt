vecfuse_test(cli SOURCES eval.cpp readers.cpp tables.cpp ../fuzz/exercise.cpp ../fuzz/mutations.cpp
             USES vecfuse_io)
target_compile_definitions(test_cli PRIVATE VECFUSE_PROGRAM="$<TARGET_FILE:vecfuse_cli>"
                                            VECFUSE_FUZZ_SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds")
add_dependencies(test_cli vecfuse_cli)
