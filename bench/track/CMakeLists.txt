set(arithmetic statistics.cpp steps.cpp)
set(rest ab.cpp chart.cpp commands.cpp compare.cpp comparison.cpp executable.cpp history.cpp merge.cpp page.cpp
         page_history.cpp page_run.cpp record.cpp request.cpp run_names.cpp suite.cpp summary.cpp survey.cpp)
vecfuse_library(vecfuse_track
  SOURCES ${arithmetic} ${rest}
  USES vecfuse_bench vecfuse::vecfuse vecfuse_io CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(vecfuse_track PRIVATE ${CMAKE_CURRENT_BINARY_DIR} INTERFACE ${PROJECT_SOURCE_DIR})
# Nothing here is timed, and the optimiser would take longer than it saves.
set_source_files_properties(${rest} PROPERTIES COMPILE_OPTIONS -O0)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css style)
file(CONFIGURE OUTPUT page_style.inc CONTENT "constexpr std::string_view page_style = R\"css(@style@)css\";\n" @ONLY)
