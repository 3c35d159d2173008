# An LLVM that the user names, by LLVM_DIR or CMAKE_PREFIX_PATH, comes before the system's.
find_package(LLVM CONFIG QUIET NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH)
# LLVM's package accepts only its own major.minor, and with no version may give an older one that is also installed.
foreach(major RANGE 19 24)
  if(NOT LLVM_FOUND)
    find_package(LLVM ${major}.1 CONFIG QUIET HINTS /usr/lib/llvm-${major})
  endif()
endforeach()
if(NOT LLVM_FOUND OR LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "LLVM 19 or later was not found. Install it (Debian: llvm-19-dev), or pass -DVECFUSE_JIT=OFF.")
endif()
set(VECFUSE_LLVM_VERSION ${LLVM_PACKAGE_VERSION} CACHE INTERNAL "")

vecfuse_library(vecfuse_jit COLD "codegen|tiling" USES vecfuse_ir)
target_include_directories(vecfuse_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
vecfuse_precompile_if_apart(vecfuse_jit PRIVATE ${common_headers} <llvm/IR/IRBuilder.h> <llvm/IR/PatternMatch.h>)
if(VECFUSE_THREADS)
  target_compile_definitions(vecfuse_jit PRIVATE VECFUSE_THREADS)
  set(VECFUSE_HAS_THREADS ON PARENT_SCOPE)
endif()
if(VECFUSE_STATIC_LLVM)
  llvm_map_components_to_libnames(llvm_parts OrcJIT RuntimeDyld nativecodegen)
  target_link_libraries(vecfuse_jit PRIVATE ${llvm_parts})
  # A visible copy crashes when it meets another LLVM in the process. LLVM names libraries, such as Z3, that these parts
  # never call.
  target_link_options(vecfuse_jit INTERFACE LINKER:--exclude-libs,ALL,--gc-sections,--as-needed)
else()
  target_link_libraries(vecfuse_jit PRIVATE LLVM)
endif()
