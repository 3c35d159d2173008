find_package(Threads REQUIRED)
find_path(NLOPT_INCLUDE_DIR nlopt.h REQUIRED)
find_library(NLOPT_LIBRARY nlopt REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(fit_schools fit_schools.cpp)
target_include_directories(fit_schools SYSTEM PRIVATE ${NLOPT_INCLUDE_DIR})
target_link_libraries(fit_schools PRIVATE vecfuse::vecfuse ${NLOPT_LIBRARY})

add_executable(two_threads two_threads.c)
target_link_libraries(two_threads PRIVATE vecfuse::vecfuse Threads::Threads)
target_compile_options(two_threads PRIVATE -pedantic-errors)
set_target_properties(two_threads PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

if(TARGET vecfuse::mpi)
  add_executable(mpi_logistic mpi_logistic.cpp)
  target_link_libraries(mpi_logistic PRIVATE vecfuse::mpi)
endif()
