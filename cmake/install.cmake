# Installs the library, its headers and Fortran source, the program, and the files for find_package and pkg-config.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gridjit)

if(GRIDJIT_BUILD_PROGRAM)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(gridjit-console PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS gridjit-console)
endif()

install(TARGETS gridjit gridjit-c gridjit-muparser EXPORT gridjit)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${GRIDJIT_FORTRAN_SOURCE} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gridjit)
install(EXPORT gridjit NAMESPACE gridjit:: FILE gridjit-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/gridjit-config.cmake cmake/gridjit-fortran.cmake DESTINATION ${package_dir})
# As the SONAME does, this takes each minor version for a different interface.
write_basic_package_version_file(gridjit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gridjit-config-version.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gridjit.pc.in gridjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gridjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
