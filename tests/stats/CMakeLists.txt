# Some distributions ship Boost's headers without its CMake package.
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions.hpp REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)

vecfuse_test(stats
  SOURCES boost_densities.cpp density_check.cpp density_table.cpp density_tails.cpp density_tails_test.cpp
          density_test.cpp evaluate.cpp function_edges_test.cpp function_table.cpp function_test.cpp
          incomplete_test.cpp real.cpp special_test.cpp table_test.cpp
  USES vecfuse_api ${MPFR_LIBRARY})
target_include_directories(test_stats SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR} ${MPFR_INCLUDE_DIR})
target_compile_definitions(test_stats PRIVATE VECFUSE_SOURCE="${PROJECT_SOURCE_DIR}")

vecfuse_test(multivariate SOURCES constraints_test.cpp multivariate_test.cpp real.cpp USES ${MPFR_LIBRARY})
target_include_directories(test_multivariate SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})

vecfuse_test(algebra SOURCES algebra_edges_test.cpp algebra_test.cpp naive_algebra.cpp)
