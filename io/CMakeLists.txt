find_package(nlohmann_json REQUIRED)

vecfuse_library(vecfuse_io
  SOURCES cell.cpp csv.cpp csv_column.cpp csv_layout.cpp csv_rows.cpp csv_summaries.cpp encoding.cpp files.cpp
          group_table.cpp json.cpp json_strict.cpp json_text.cpp labels.cpp manifest.cpp memory.cpp numbering.cpp
          provenance.cpp reading.cpp spelling.cpp
  USES nlohmann_json::nlohmann_json)
# Nearly all of it is the JSON library, which is slow to optimise and runs once.
set_source_files_properties(manifest.cpp PROPERTIES COMPILE_OPTIONS -O0)
# The tools include "io/files.hpp".
target_include_directories(vecfuse_io INTERFACE ${PROJECT_SOURCE_DIR})
