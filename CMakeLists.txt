cmake_minimum_required(VERSION 3.22)
project(vecfuse VERSION 0.1.0 LANGUAGES C CXX)  # LLVM's package needs C.

option(VECFUSE_JIT "Build the jit strategy (needs LLVM 19 or later)" ON)
option(VECFUSE_TOOLS "Build vecfuse and fusebench" ${PROJECT_IS_TOP_LEVEL})
option(VECFUSE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(VECFUSE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Contraction is off because only our own pass may fuse a multiply into an add.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror=switch -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC 12 sees overlaps inside std::string that are not there.
endif()
if(VECFUSE_SANITIZE)
  add_compile_options(-fsanitize=${VECFUSE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VECFUSE_SANITIZE})
endif()

find_package(fmt REQUIRED)

# One folder's library: vecfuse_library(NAME SOURCES ... [USES ...]).
function(vecfuse_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PRIVATE fmt::fmt ${ARG_USES})
endfunction()

add_subdirectory(ir)
add_subdirectory(interp)
if(VECFUSE_JIT)
  add_subdirectory(jit)
else()
  unset(VECFUSE_LLVM_VERSION CACHE)
endif()
add_subdirectory(lang)
add_subdirectory(io)
add_subdirectory(api)

if(VECFUSE_TOOLS)
  add_subdirectory(cli)
  add_subdirectory(bench)
endif()
if(VECFUSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
