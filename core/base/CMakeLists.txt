typesight_find_library(xxhash xxhash.h)
typesight_find_library(zstd zstd.h)

typesight_library(base
  SOURCES build_id.cc compressed_bytes.cc file_descriptor.cc files.cc mapping.cc parallel.cc
          string_table.cc typed_text.cc utf8.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector
         absl::status absl::statusor absl::strings fmt::fmt lib::xxhash Threads::Threads
  PRIVATE Boost::headers lib::zstd)
