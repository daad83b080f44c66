find_package(ZLIB REQUIRED)  # For Protobuf's gzip streams, which its archive does not ask for.

typesight_library(queries
  SOURCES api_answer.cc
          batch_queries.cc binary_queries.cc callers.cc code_queries.cc data_answers.cc
          frame_table.cc holdings.cc lean_pprof.cc locator.cc owner_columns.cc owner_names.cc
          pprof_annotator.cc pprof_owners.cc reply_table.cc type_queries.cc
  PUBLIC typesight_advice typesight_catalog
  PRIVATE typesight_formats Boost::headers ZLIB::ZLIB)
