# How a folder of sources becomes a target that is quick to build.

# vecfuse_unite(TARGET [COLD REGEX]) compiles the target's sources in one unit for each folder, so that the templates
# that they share are compiled once. scripts/check-names keeps their private names apart. A source that already has
# options of its own stays alone.
#
# Cold folders have no loop over the rows and no part in a call. They run about as fast at -O1, and build sooner.
function(vecfuse_unite target)
  cmake_parse_arguments(ARG "" "COLD" "" ${ARGN})
  if(NOT VECFUSE_UNITY)
    return()
  endif()
  # By default GCC spends a tenth of its time on a large unit in collecting garbage. The size is in KiB.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    get_source_file_property(definitions ${source} COMPILE_DEFINITIONS)
    if(NOT options AND NOT definitions)
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
      cmake_path(GET path PARENT_PATH folder)
      list(APPEND folders ${folder})
      string(APPEND includes_${folder} "#include \"${path}\"\n")
      set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
    endif()
  endforeach()

  list(REMOVE_DUPLICATES folders)
  foreach(folder ${folders})
    string(REPLACE / - name ${target}/${folder})
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    file(CONFIGURE OUTPUT ${unit} CONTENT "${includes_${folder}}")
    target_sources(${target} PRIVATE ${unit})
    if(ARG_COLD AND folder MATCHES "(^|/)(${ARG_COLD})$")
      set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()
endfunction()

# Precompiled headers that repay their making only when each source is compiled alone.
function(vecfuse_precompile_if_apart)
  if(NOT VECFUSE_UNITY)
    target_precompile_headers(${ARGV})
  endif()
endfunction()

# A library of the sources in this folder and below:
# vecfuse_library(NAME [FOLDERS ...] [EXCEPT REGEX] [COLD REGEX] [USES ...]).
function(vecfuse_library name)
  cmake_parse_arguments(ARG "" "EXCEPT;COLD" "FOLDERS;USES" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp ${ARG_FOLDERS})
  if(ARG_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCEPT})
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PRIVATE ${fmt_library} Threads::Threads ${ARG_USES})
  vecfuse_unite(${name} COLD "${ARG_COLD}")
endfunction()
