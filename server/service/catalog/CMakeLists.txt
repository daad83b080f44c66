typesight_library(catalog
  SOURCES catalog.cc demangled_names.cc index_cache.cc index_name.cc loaded_index.cc local_loader.cc
          work_queue.cc
  PUBLIC typesight_elf typesight_index typesight_proto absl::time
  PRIVATE Boost::headers)
