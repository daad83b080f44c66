find_package(Boost 1.81 REQUIRED GLOBAL)

# The service without a transport, which the command line embeds.
typesight_library(service
  SOURCES batch_queries.cc binary_queries.cc catalog.cc code_queries.cc data_answers.cc
          demangled_names.cc files.cc frame_table.cc index_cache.cc index_name.cc loaded_index.cc
          local_loader.cc locator.cc profile_queries.cc reply_table.cc service.cc text.cc
          type_queries.cc work_queue.cc
  PUBLIC typesight_elf typesight_index typesight_proto absl::time
  PRIVATE typesight_arch typesight_flow typesight_profile Boost::headers)

add_subdirectory(sources)
add_subdirectory(daemon)
