find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(xsimd REQUIRED)
find_package(Git QUIET)

set(llvm none)
if(VECFUSE_JIT AND VECFUSE_LLVM_VERSION)
  set(llvm ${VECFUSE_LLVM_VERSION})
endif()
set(build_type "$<CONFIG>")
if(VECFUSE_SANITIZE)
  string(APPEND build_type "+${VECFUSE_SANITIZE}")
endif()
set_property(SOURCE harness/machine.cpp PROPERTY COMPILE_DEFINITIONS
  VECFUSE_BUILD_TYPE="${build_type}"
  VECFUSE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  VECFUSE_LLVM="${llvm}")

# These run once, and their libraries take the optimiser longer than all the rest.
set_source_files_properties(harness/json.cpp harness/settings.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

# All but main, so that tests can call it.
vecfuse_library(vecfuse_bench EXCEPT "^(main|track/|peers/)|hand_kernels|first_gradient|model_memory|replace_time"
  USES vecfuse::vecfuse vecfuse_io vecfuse_numeric benchmark::benchmark CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(vecfuse_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR} INTERFACE ${PROJECT_SOURCE_DIR})
if(TARGET vecfuse_opencl)
  target_link_libraries(vecfuse_bench PRIVATE vecfuse_opencl)
  target_compile_definitions(vecfuse_bench PRIVATE VECFUSE_OPENCL)
endif()

add_executable(fusebench main.cpp)
target_link_libraries(fusebench PRIVATE vecfuse_bench vecfuse_track)

# The hand-written kernels, once for each instruction set: hand_kernels(NAME FLAGS...). They are optimised in every
# build type, since only inlining keeps one set's instructions out of another's code. Sanitizers would take minutes to
# instrument each set.
function(hand_kernels name)
  set(target vecfuse_bench_${name})
  add_library(${target} OBJECT chain/hand_kernels.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE xsimd)
  target_compile_definitions(${target} PRIVATE VECFUSE_KERNEL_SET=${name}_kernels)
  target_compile_options(${target} PRIVATE -O2 -g0 -fno-sanitize=all -ffp-contract=fast -fno-tree-vectorize
                                           -fno-tree-slp-vectorize ${ARGN})
  target_sources(vecfuse_bench PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

hand_kernels(scalar -DVECFUSE_SCALAR_KERNELS)
hand_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  hand_kernels(avx2 -mavx2 -mfma)
  hand_kernels(avx512 -mavx512f -mfma)
endif()

# The workloads' text is built in, so that the program runs from anywhere.
set(model_texts "")
foreach(name radon logistic poisson mixture mixture3 mixture3_by_hand multinomial)
  set(path ${PROJECT_SOURCE_DIR}/models/${name}.vf)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND model_texts "constexpr std::string_view ${name}_text = R\"vf(${text})vf\";\n")
endforeach()
file(CONFIGURE OUTPUT model_texts.inc CONTENT "@model_texts@" @ONLY)

# Written now for tools that read the sources without building, and again by every build.
set(write_commit ${CMAKE_COMMAND} -DGIT=${GIT_EXECUTABLE} -DSOURCE=${PROJECT_SOURCE_DIR}
                 -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/commit.cmake)
execute_process(COMMAND ${write_commit})
add_custom_target(vecfuse_bench_commit ${write_commit} BYPRODUCTS commit.inc COMMENT "Checking the commit" VERBATIM)
add_dependencies(vecfuse_bench vecfuse_bench_commit)

# Built only when asked for.
foreach(name first_gradient model_memory replace_time)
  add_executable(${name} EXCLUDE_FROM_ALL models/${name}.cpp)
  target_link_libraries(${name} PRIVATE vecfuse_bench vecfuse::vecfuse vecfuse_io fmt::fmt)
endforeach()
add_subdirectory(peers)
