# Checks on plain functions of numbers. An archive of its own, since fusebench uses them too.
vecfuse_library(vecfuse_numeric)
