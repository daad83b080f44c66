# The component "client": typesight::client, for find_package.
include(CMakePackageConfigHelpers)

# Headers include each other by path from the root, so the root is a folder of our own.
set(include_root ${CMAKE_INSTALL_INCLUDEDIR}/typesight)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/typesight)

foreach(name client options proto stubs)
  set_target_properties(typesight_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS typesight_${name} EXPORT typesight
    ARCHIVE COMPONENT client
    INCLUDES DESTINATION ${include_root})
endforeach()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/client/*.h)
install(FILES ${headers} DESTINATION ${include_root}/client COMPONENT client)
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/typesight
  DESTINATION ${include_root} COMPONENT client FILES_MATCHING PATTERN *.h)

install(EXPORT typesight NAMESPACE typesight:: FILE typesight-targets.cmake
  DESTINATION ${config_dir} COMPONENT client)
write_basic_package_version_file(typesight-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES typesight-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/typesight-config-version.cmake
  DESTINATION ${config_dir} COMPONENT client)
