find_package(CLI11 REQUIRED)

# Nothing here is timed, and but for the arithmetic the optimiser would take longer than it saves.
add_compile_options(-O0)
set_source_files_properties(statistics.cpp steps.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

vecfuse_library(vecfuse_track
  USES vecfuse_bench vecfuse::vecfuse vecfuse_io CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(vecfuse_track PRIVATE ${CMAKE_CURRENT_BINARY_DIR} INTERFACE ${PROJECT_SOURCE_DIR})
vecfuse_precompile_if_apart(vecfuse_track PRIVATE ${common_headers})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css style)
file(CONFIGURE OUTPUT page_style.inc CONTENT "constexpr std::string_view kPageStyle = R\"css(@style@)css\";\n" @ONLY)
