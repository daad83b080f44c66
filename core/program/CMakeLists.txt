typesight_find_library(iberty libiberty/demangle.h)

typesight_library(program
  SOURCES address_map.cc debug_info.cc debug_info_builder.cc demangle.cc folding.cc function_info.cc image.cc
          source_table.cc source_table_builder.cc
  PUBLIC typesight_types
  PRIVATE lib::iberty)
