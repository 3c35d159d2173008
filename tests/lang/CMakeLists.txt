vecfuse_test(lang SOURCES grammar_test.cpp messages_test.cpp)
