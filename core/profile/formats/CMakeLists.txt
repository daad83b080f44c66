typesight_library(formats
  SOURCES csv.cc gzip.cc input.cc perf_events.cc perf_file.cc perf_modules.cc perf_records.cc
          perf_timeline.cc pprof_file.cc pprof_size.cc read_profile.cc rows.cc
  PUBLIC typesight_profile absl::btree
  PRIVATE lib::deflate lib::zstd nlohmann_json::nlohmann_json)
typesight_private_proto(formats pprof)
