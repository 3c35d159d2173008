# An outside project, which scripts/test-full builds against an installed vecfuse, or one fetched from VECFUSE_URL.
cmake_minimum_required(VERSION 3.22)
project(engine C CXX)

if(VECFUSE_URL)
  include(FetchContent)
  FetchContent_Declare(vecfuse GIT_REPOSITORY ${VECFUSE_URL} GIT_TAG ${VECFUSE_COMMIT})
  FetchContent_MakeAvailable(vecfuse)
else()
  find_package(vecfuse 0.1 REQUIRED)
  find_package(vecfuse 0.1 OPTIONAL_COMPONENTS mpi)
endif()

add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE vecfuse::vecfuse)

if(TARGET vecfuse::mpi)
  add_executable(on_ranks ../../../examples/mpi_logistic.cpp)
  target_link_libraries(on_ranks PRIVATE vecfuse::mpi)
endif()
