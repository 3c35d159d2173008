vecfuse_library(vecfuse_lang
  SOURCES
    expression.cpp
    fault.cpp
    functions.cpp
    lexer.cpp
    operators.cpp
    parse.cpp
    scope.cpp
    sizes.cpp
    spelling.cpp
  USES vecfuse_ir)
