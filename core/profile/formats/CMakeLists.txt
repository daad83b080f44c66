typesight_library(formats
  SOURCES address_space.cc callgrind.cc csv.cc gperftools.cc gzip.cc input.cc mapped_files.cc
          pprof_file.cc pprof_size.cc pprof_values.cc read_profile.cc rows.cc symbol_lists.cc
          perf/perf_events.cc perf/perf_file.cc perf/perf_inflater.cc perf/perf_records.cc
          perf/perf_stacks.cc perf/perf_timeline.cc perf/spe_decoder.cc perf/spe_trace.cc
  PUBLIC typesight_profile absl::btree
  PRIVATE lib::deflate lib::zstd nlohmann_json::nlohmann_json)
typesight_private_proto(formats pprof)
