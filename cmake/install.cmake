# What `cmake --install` gives: the library and its headers, the tools, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/vecfuse)
install(TARGETS vecfuse_shared EXPORT vecfuse INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT vecfuse NAMESPACE vecfuse:: FILE vecfuseTargets.cmake DESTINATION ${package_dir})
# Before 1.0, a minor version may change the interface.
set(compatibility SameMajorVersion)
if(PROJECT_VERSION_MAJOR EQUAL 0)
  set(compatibility SameMinorVersion)
endif()
write_basic_package_version_file(vecfuseConfigVersion.cmake COMPATIBILITY ${compatibility})
install(FILES cmake/vecfuseConfig.cmake ${PROJECT_BINARY_DIR}/vecfuseConfigVersion.cmake DESTINATION ${package_dir})

# Paths are relative, so that the prefix can be chosen when installing, or moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/vecfuse.pc.in vecfuse.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vecfuse.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Dependencies outside the system's folders, as conda's are, must still be found once installed.
set_target_properties(vecfuse_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(VECFUSE_TOOLS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET vecfuse_cli fusebench APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  set_target_properties(vecfuse_cli fusebench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS vecfuse_cli fusebench)
endif()
