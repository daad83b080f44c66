# The .deb: the component "programs", and the files that only make sense in a system's own folders.
set(only_in_deb COMPONENT system EXCLUDE_FROM_ALL)
install(FILES typesightd.service DESTINATION lib/systemd/system ${only_in_deb})
install(FILES typesightd.toml DESTINATION /etc/typesight ${only_in_deb})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright TYPE DOC ${only_in_deb})
# The notices of the libraries that come along or are linked in.
file(GLOB notices ${PROJECT_SOURCE_DIR}/build/prefix/usr/share/doc/*[0-9]/copyright
  /usr/share/doc/libabsl-dev/copyright /usr/share/doc/libgrpc-dev/copyright
  /usr/share/doc/libprotobuf-dev/copyright)
foreach(notice ${notices})
  string(REGEX REPLACE ".*/(.*)/copyright" "copyright.\\1" name ${notice})
  install(FILES ${notice} RENAME ${name} TYPE DOC ${only_in_deb})
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL programs system)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)

set(CPACK_PACKAGE_CONTACT "The typesight project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "names the data type and member that an instruction touches")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The command line, typesight, and the gRPC daemon, typesightd.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${bundled_from})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
