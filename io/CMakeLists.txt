find_package(nlohmann_json REQUIRED)

vecfuse_library(vecfuse_io
  SOURCES csv.cpp files.cpp json.cpp reading.cpp
  USES nlohmann_json::nlohmann_json)
# The tools include "io/files.hpp".
target_include_directories(vecfuse_io INTERFACE ${PROJECT_SOURCE_DIR})
