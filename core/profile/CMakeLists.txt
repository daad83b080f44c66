typesight_library(profile
  SOURCES exactness.cc module.cc profile.cc
  PUBLIC typesight_base typesight_proto)

add_subdirectory(formats)
add_subdirectory(advice)
