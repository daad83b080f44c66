# What `cmake --install` installs, in the components "client" and "programs", and the .deb.
include(GNUInstallDirs)
include(client.cmake)
if(TYPESIGHT_PROGRAMS)
  include(programs.cmake)
  include(deb.cmake)
endif()
