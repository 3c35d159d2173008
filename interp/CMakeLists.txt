find_package(xsimd REQUIRED)

# Or a change elsewhere in the library moves these short loops about, and their times by a tenth.
add_compile_options(-falign-functions=64)

# These are the loops without SIMD.
set_source_files_properties(scalar_kernels.cpp PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
vecfuse_library(vecfuse_interp EXCEPT simd_kernels USES vecfuse_ir)

function(add_simd_kernels bits)
  add_library(vecfuse_simd_${bits} OBJECT simd_kernels.cpp)
  target_include_directories(vecfuse_simd_${bits} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(vecfuse_simd_${bits} PRIVATE VECFUSE_VECTOR_BITS=${bits})
  target_compile_options(vecfuse_simd_${bits} PRIVATE ${ARGN})
  target_link_libraries(vecfuse_simd_${bits} PRIVATE xsimd)
  target_sources(vecfuse_interp PRIVATE $<TARGET_OBJECTS:vecfuse_simd_${bits}>)
endfunction()

add_simd_kernels(128)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_simd_kernels(256 -mavx2 -mfma)
  # GCC 12 takes the undefined registers in its own AVX-512 header for uninitialised ones.
  add_simd_kernels(512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
                   "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
endif()
