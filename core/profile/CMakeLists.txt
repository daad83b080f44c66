find_package(Boost 1.81 REQUIRED)
find_package(nlohmann_json REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(pprof ${generated}/core/profile/pprof.pb.cc ${generated}/core/profile/pprof.pb.h)
add_custom_command(OUTPUT ${pprof}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${generated}
    ${CMAKE_CURRENT_SOURCE_DIR}/pprof.proto
  DEPENDS pprof.proto)
set_source_files_properties(${pprof} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_custom_target(pprof_sources DEPENDS ${pprof})
add_dependencies(generated_sources pprof_sources)

typesight_library(profile
  SOURCES address_list.cc advice.cc aggregate.cc false_sharing.cc gzip.cc input.cc perf_events.cc
          perf_file.cc perf_modules.cc perf_records.cc perf_timeline.cc pprof_annotator.cc
          pprof_file.cc pprof_size.cc profile.cc read_profile.cc reorder.cc rows.cc type_usage.cc ${pprof}
  PUBLIC typesight_base typesight_proto absl::btree
  PRIVATE Boost::headers lib::deflate lib::zstd nlohmann_json::nlohmann_json)
add_dependencies(typesight_profile pprof_sources)
