typesight_library(types
  SOURCES layout.cc member_path.cc type_collector.cc type_graph.cc type_name.cc
  PUBLIC typesight_base)
