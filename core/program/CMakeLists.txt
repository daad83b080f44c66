typesight_find_library(iberty libiberty/demangle.h)

typesight_library(program
  SOURCES address_map.cc demangle.cc image.cc source_table.cc source_table_builder.cc
  PUBLIC typesight_base
  PRIVATE lib::iberty)
