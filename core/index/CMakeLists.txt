typesight_library(index
  SOURCES answer_table.cc answer_table_builder.cc index.cc index_file.cc indexer.cc
          joins.cc passes.cc samples.cc
  PUBLIC typesight_flow
  PRIVATE typesight_dwarf)
