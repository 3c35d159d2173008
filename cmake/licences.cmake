# Gives the wheel the licence texts of the code that is built into it, from the packages that the build used.
set(licences ${SKBUILD_METADATA_DIR}/licenses)

# licence(NAME PATTERN...) takes the first file that matches, or the one that -DVECFUSE_LICENCE_<NAME>=FILE gives.
function(licence name)
  file(GLOB found ${ARGN})
  set(texts ${VECFUSE_LICENCE_${name}} ${found})
  if(NOT texts)
    message(WARNING "The wheel lacks the licence text of ${name}. To pass it on, set VECFUSE_LICENCE_${name} to that file.")
    return()
  endif()
  list(GET texts 0 text)
  file(REAL_PATH ${text} text)
  install(FILES ${text} RENAME ${name}.txt DESTINATION ${licences} COMPONENT python)
endfunction()

if(VECFUSE_LICENCES)  # A folder with the texts, for packages that are not the system's.
  install(DIRECTORY ${VECFUSE_LICENCES}/ DESTINATION ${licences} COMPONENT python)
else()
  set(debian /usr/share/doc)
  set(others /usr/share/licenses)
  if(VECFUSE_JIT)
    string(REGEX MATCH "^[0-9]+" llvm_major ${VECFUSE_LLVM_VERSION})
    licence(llvm ${debian}/llvm-${llvm_major}-dev/copyright ${others}/llvm*/LICENSE*)
    if(EXISTS /usr/share/common-licenses)
      licence(apache /usr/share/common-licenses/Apache-2.0)  # Debian's text for LLVM only refers to this.
    endif()
  endif()
  licence(eigen ${debian}/libeigen3-dev/copyright ${others}/eigen*/COPYING.MPL2)
  licence(fmt ${debian}/libfmt-dev/copyright ${others}/fmt/LICENSE*)
  if(EXISTS /usr/share/common-licenses)
    licence(mpl /usr/share/common-licenses/MPL-2.0)  # Debian's text for Eigen may only refer to this.
  endif()
  licence(nlohmann_json ${debian}/nlohmann-json3-dev/copyright ${others}/nlohmann-json/LICENSE*
          ${others}/json-devel/LICENSE*)
  licence(utf8proc ${debian}/libutf8proc-dev/copyright ${others}/*utf8proc/LICENSE*)
  licence(xsimd ${debian}/libxsimd-dev/copyright ${others}/xsimd*/LICENSE*)
endif()

cmake_path(GET nanobind_DIR PARENT_PATH nanobind)
licence(nanobind ${nanobind}-*.dist-info/licenses/LICENSE)
# nanobind brings this hash map, whose licence is the comment that opens its header.
file(READ ${nanobind}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "*/" end)
string(SUBSTRING "${header}" 0 ${end} comment)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt "${comment}*/\n")
licence(robin_map ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt)
