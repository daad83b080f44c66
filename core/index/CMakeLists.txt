typesight_library(index
  SOURCES answer_table.cc answer_table_builder.cc call_graph.cc call_stack.cc index.cc
          index_file.cc indexer.cc joins.cc owner_solver.cc owner_table.cc owner_table_builder.cc
          passes.cc samples.cc
  PUBLIC typesight_flow
  PRIVATE typesight_dwarf)
