vecfuse_library(vecfuse_api SOURCES bind.cpp model.cpp strategies.cpp workspace.cpp
                USES vecfuse_lang vecfuse_interp vecfuse_ir)
add_library(vecfuse::vecfuse ALIAS vecfuse_api)
target_compile_definitions(vecfuse_api PRIVATE VECFUSE_VERSION="${PROJECT_VERSION}")
if(TARGET vecfuse_jit)
  target_link_libraries(vecfuse_api PRIVATE vecfuse_jit)
  target_compile_definitions(vecfuse_api PRIVATE VECFUSE_JIT)
endif()
