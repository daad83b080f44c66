typesight_library(types
  SOURCES alignment.cc layout.cc member_path.cc type_collector.cc type_graph.cc type_name.cc
          virtual_bases.cc
  PUBLIC typesight_base)
