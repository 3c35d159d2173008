vecfuse_test(lang SOURCES arrays_test.cpp grammar_test.cpp messages_test.cpp)
