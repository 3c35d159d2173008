# Writes the commit of SOURCE to OUTPUT as C++. Runs on every build, and leaves OUTPUT alone if it is up to date.
set(commit unknown)
# Without the test for .git, sources unpacked inside another repository would take its commit.
if(GIT AND EXISTS "${SOURCE}/.git")
  execute_process(COMMAND "${GIT}" -C "${SOURCE}" describe --always --dirty --abbrev=12 --exclude=*
                  RESULT_VARIABLE status OUTPUT_VARIABLE described OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(status EQUAL 0)
    set(commit ${described})
  endif()
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "constexpr const char* commit = \"${commit}\";\n")
