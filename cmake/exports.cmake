# Writes the version script that keeps all but the public names inside the shared library.
#
# The public C++ names are those directly in namespace vecfuse; all else is in a namespace below it, whose name is in
# lower case. A version script cannot make exceptions to a pattern, so these say which mangled names to keep.
function(vecfuse_write_exports path)
  set(patterns
    "vecfuse_*"                  # The C interface
    "_ZT[ISV]N7vecfuse5ErrorE"   # What it takes to catch an Error
    "_ZN7vecfuse[a-z][a-zA-Z]E*" # Operators
    "_ZN7vecfuse[0-9][A-Z]*" "_ZNK7vecfuse[0-9][A-Z]*" # Members of classes
    "_ZN7vecfuse[0-9][0-9][A-Z]*" "_ZNK7vecfuse[0-9][0-9][A-Z]*")
  # Functions: the name's length, the name, and then its end or an ABI tag. Constants have capitals.
  foreach(length RANGE 1 40)
    math(EXPR rest "${length} - 1")
    string(REPEAT "[a-z0-9_]" ${rest} letters)
    list(APPEND patterns "_ZN7vecfuse${length}[a-z]${letters}[EB]*")
  endforeach()
  list(JOIN patterns ";\n    " lines)
  file(CONFIGURE OUTPUT ${path} CONTENT "{\n  global:\n    @lines@;\n  local: *;\n};\n" @ONLY)
endfunction()
