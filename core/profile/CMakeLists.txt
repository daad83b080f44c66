typesight_library(profile
  SOURCES profile.cc
  PUBLIC typesight_base typesight_proto)

add_subdirectory(formats)
add_subdirectory(advice)
