find_package(Iconv REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
if(VECFUSE_PYTHON)
  set(static_utf8proc libutf8proc.a)  # A wheel cannot count on the shared library.
endif()
find_library(UTF8PROC_LIBRARY NAMES ${static_utf8proc} utf8proc REQUIRED)

vecfuse_library(vecfuse_io USES vecfuse_os nlohmann_json::nlohmann_json Iconv::Iconv ${UTF8PROC_LIBRARY})
target_include_directories(vecfuse_io SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
# The tools include "io/files.hpp".
target_include_directories(vecfuse_io INTERFACE ${PROJECT_SOURCE_DIR})
