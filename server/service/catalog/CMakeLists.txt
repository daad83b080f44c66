typesight_library(catalog
  SOURCES catalog.cc demangled_names.cc fair_share.cc index_cache.cc index_name.cc loaded_index.cc
          local_loader.cc periodic.cc work_queue.cc
  PUBLIC typesight_elf typesight_index typesight_proto absl::time
  PRIVATE Boost::headers)
