vecfuse_test(models SOURCES posteriordb_test.cpp)
target_compile_definitions(test_models PRIVATE VECFUSE_PORTS="${PROJECT_SOURCE_DIR}/models/posteriordb")
