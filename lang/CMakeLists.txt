vecfuse_library(vecfuse_lang
  SOURCES
    densities_continuous.cpp
    densities_discrete.cpp
    density_terms.cpp
    expression.cpp
    fault.cpp
    function_hints.cpp
    functions.cpp
    lexer.cpp
    operators.cpp
    parse.cpp
    scope.cpp
    sizes.cpp
    spelling.cpp
    to_text.cpp
  USES vecfuse_ir)
