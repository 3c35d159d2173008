# The library's own dependencies are all private. The component mpi is a header, over whichever MPI the user has.
include(${CMAKE_CURRENT_LIST_DIR}/vecfuseTargets.cmake)

if("mpi" IN_LIST vecfuse_FIND_COMPONENTS AND NOT TARGET vecfuse::mpi)
  find_package(MPI QUIET COMPONENTS CXX)
  set(vecfuse_mpi_FOUND ${MPI_CXX_FOUND})
  if(vecfuse_mpi_FOUND)
    add_library(vecfuse::mpi INTERFACE IMPORTED)
    target_link_libraries(vecfuse::mpi INTERFACE vecfuse::vecfuse MPI::MPI_CXX)
  elseif(vecfuse_FIND_REQUIRED_mpi)
    set(vecfuse_FOUND FALSE)
    set(vecfuse_NOT_FOUND_MESSAGE "The component mpi needs MPI for C++, which was not found.")
  endif()
endif()
