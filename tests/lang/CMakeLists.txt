vecfuse_test(lang SOURCES grammar.cpp messages.cpp)
