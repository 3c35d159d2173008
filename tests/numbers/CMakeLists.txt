find_package(Boost REQUIRED CONFIG)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)

vecfuse_test(numbers
  SOURCES boost_densities.cpp density_table.cpp density_test.cpp evaluate.cpp function_table.cpp function_test.cpp
          real.cpp special_test.cpp
  USES vecfuse_api Boost::headers ${MPFR_LIBRARY})
target_include_directories(test_numbers SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
