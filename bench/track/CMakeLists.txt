vecfuse_library(vecfuse_track
  USES vecfuse_bench vecfuse::vecfuse vecfuse_io CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(vecfuse_track PRIVATE ${CMAKE_CURRENT_BINARY_DIR} INTERFACE ${PROJECT_SOURCE_DIR})
target_precompile_headers(vecfuse_track PRIVATE ${common_headers})
# Nothing here is timed, and but for the arithmetic the optimiser would take longer than it saves.
target_compile_options(vecfuse_track PRIVATE -O0)
set_source_files_properties(statistics.cpp steps.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css style)
file(CONFIGURE OUTPUT page_style.inc CONTENT "constexpr std::string_view kPageStyle = R\"css(@style@)css\";\n" @ONLY)
