include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/onefold)

install(TARGETS onefold onefold_static EXPORT onefold)
install(TARGETS onefold_command)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT onefold NAMESPACE onefold:: FILE onefoldConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(onefoldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/onefoldConfigVersion.cmake DESTINATION ${package_folder})

# Paths are relative to the file, so that the prefix can be chosen at install time or moved.
file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/onefold.pc.in onefold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/onefold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
