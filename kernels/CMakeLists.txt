find_package(Eigen3 3.4 REQUIRED NO_MODULE)

set(simd_sources dense/eigh.cpp dense/factorisations.cpp dense/large_product.cpp dense/product.cpp dense/simd.cpp)
list(JOIN simd_sources "|" simd_pattern)
vecfuse_library(vecfuse_kernels EXCEPT ${simd_pattern})

# Each copy has namespaces of its own, Eigen's too, or the linker could give one the instructions of another.
function(add_dense_kernels bits)
  add_library(vecfuse_dense_${bits} OBJECT ${simd_sources})
  target_include_directories(vecfuse_dense_${bits} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(vecfuse_dense_${bits} PRIVATE
    VECFUSE_SIMD=simd${bits} Eigen=Eigen${bits} EIGEN_MPL2_ONLY EIGEN_NO_MALLOC EIGEN_DONT_PARALLELIZE)
  target_compile_options(vecfuse_dense_${bits} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(vecfuse_dense_${bits} PRIVATE Eigen3::Eigen)
  vecfuse_unite(vecfuse_dense_${bits})
  target_sources(vecfuse_kernels PRIVATE $<TARGET_OBJECTS:vecfuse_dense_${bits}>)
endfunction()

add_dense_kernels(128)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT VECFUSE_SANITIZE)
  # These are optimised in every build, so that they inline what they use of the standard library.
  add_dense_kernels(256 -O3 -mavx2 -mfma)
  # GCC 12 takes the undefined registers in its own AVX-512 header for uninitialised ones.
  add_dense_kernels(512 -O3 -mavx512f -mavx512dq -mavx512vl -mfma
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
  target_compile_definitions(vecfuse_kernels PRIVATE VECFUSE_WIDE_KERNELS)
endif()
