find_package(Threads REQUIRED)
find_path(NLOPT_INCLUDE_DIR nlopt.h REQUIRED)
find_library(NLOPT_LIBRARY nlopt REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(fit_schools fit_schools.cpp)
target_include_directories(fit_schools SYSTEM PRIVATE ${NLOPT_INCLUDE_DIR})
target_link_libraries(fit_schools PRIVATE vecfuse::vecfuse ${NLOPT_LIBRARY})

add_executable(host_function host_function.cpp)
target_link_libraries(host_function PRIVATE vecfuse::vecfuse)

foreach(example build_graph host_function_in_scan two_threads)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE vecfuse::vecfuse Threads::Threads m)
  target_compile_options(${example} PRIVATE -pedantic-errors)
  set_target_properties(${example} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
endforeach()

if(TARGET vecfuse::mpi)
  add_executable(mpi_logistic mpi_logistic.cpp)
  target_link_libraries(mpi_logistic PRIVATE vecfuse::mpi)
endif()
