typesight_library(index
  SOURCES index_file.cc
  PUBLIC typesight_base)
