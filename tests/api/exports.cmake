# The shared library exports exactly the functions of vecfuse.h, and in C++ only names from the public headers.
cmake_minimum_required(VERSION 3.22)

execute_process(COMMAND ${NM} --dynamic --defined-only --extern-only --demangle ${LIBRARY}
                OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "\\[abi:[a-z0-9]+\\]" "" table "${table}")
string(REGEX MATCHALL "[^\n]+" rows "${table}")

file(GLOB headers ${ROOT}/include/vecfuse/*)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(APPEND declarations "${text}")
endforeach()

# A row of the table of functions, as a declaration.
string(REGEX REPLACE "VECFUSE_[A-Z]+\\(([^,]+), " " \\1" declarations "${declarations} operator&&( operator||( operator!(")

foreach(row IN LISTS rows)
  string(REGEX REPLACE "^[0-9a-f]+ . " "" symbol "${row}")
  if(symbol MATCHES "^vecfuse_[a-z_]+$")
    list(APPEND exported ${symbol})
  elseif(symbol MATCHES "^vecfuse::([A-Z][A-Za-z]*::)?([~A-Za-z0-9_]+|operator[^(]+)\\(")
    string(FIND "${declarations}" " ${CMAKE_MATCH_2}(" place)
    if(place EQUAL -1)
      message(SEND_ERROR "Exported, but in no public header: ${symbol}")
    endif()
  elseif(NOT symbol MATCHES "^(typeinfo|typeinfo name|vtable) for vecfuse::Error$")
    message(SEND_ERROR "Exported, but not public: ${symbol}")
  endif()
endforeach()

file(READ ${ROOT}/include/vecfuse.h text)
string(REGEX MATCHALL "vecfuse_[a-z_]+\\(" declared "${text}")
string(REPLACE "(" "" declared "${declared}")
list(SORT declared)
list(SORT exported)
if(NOT declared STREQUAL exported)
  message(SEND_ERROR "vecfuse.h declares\n${declared}\nbut the library exports\n${exported}")
endif()
