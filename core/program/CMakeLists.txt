typesight_library(program
  SOURCES image.cc
  PUBLIC typesight_base)
