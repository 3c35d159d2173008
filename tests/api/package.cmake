# An installed copy, as find_package and pkg-config see it under a private prefix.
cmake_minimum_required(VERSION 3.22)

set(work ${BUILD}/tests/package)
file(REMOVE_RECURSE ${work})
execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/prefix OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)

# Checks that find_package(vecfuse REQUEST) prints something that matches the pattern.
function(expect request pattern)
  file(WRITE ${work}/user/CMakeLists.txt "cmake_minimum_required(VERSION 3.22)\nproject(user C)\n"
             "find_package(vecfuse ${request})\nmessage(\"found: \${vecfuse_FOUND}\")\n")
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${work}/user -B ${work}/user/build -DCMAKE_C_COMPILER=${CC}
                          -Dvecfuse_DIR=${work}/prefix/${LIBDIR}/cmake/vecfuse OUTPUT_QUIET ERROR_VARIABLE printed)
  if(NOT printed MATCHES "${pattern}")
    message(SEND_ERROR "find_package(vecfuse ${request}) printed:\n${printed}")
  endif()
endfunction()

math(EXPR earlier "${MINOR} - 1")
expect("${MAJOR}.${MINOR} REQUIRED" "found: 1")
expect("${MAJOR}.${earlier}" "found: 0")
expect("REQUIRED COMPONENTS nonsense" "CMake Error.*no component 'nonsense'")
expect("REQUIRED OPTIONAL_COMPONENTS nonsense" "found: 1")

set(ENV{PKG_CONFIG_PATH} ${work}/prefix/${LIBDIR}/pkgconfig)
set(compile "'${CC}' -std=c99 -pthread '${ROOT}/examples/two_threads.c' $(pkg-config --cflags --libs vecfuse)")
execute_process(COMMAND sh -c "${compile} && ./a.out" WORKING_DIRECTORY ${work} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
