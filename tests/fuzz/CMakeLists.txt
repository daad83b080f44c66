add_library(fuzz_targets STATIC
  index_target.cc indexer_target.cc lifter_target.cc profile_targets.cc requests_target.cc
  subjects.cc targets.cc)
target_compile_options(fuzz_targets PRIVATE -O0)
target_compile_definitions(fuzz_targets
  PUBLIC TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests"
  PRIVATE DAEMON_PROGRAM="$<TARGET_FILE:typesightd>")
target_link_libraries(fuzz_targets
  PUBLIC typesight_base
  PRIVATE test_workbench typesight_cli_queries typesight_dwarf typesight_formats typesight_queries
          typesight_rpc)
add_dependencies(fuzz_targets typesightd)

# It links only with the preset "fuzz".
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer")
  target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
  # These compare no bytes of the input, so tracing their comparisons would only slow them.
  foreach(folder flow index program types)
    target_compile_options(typesight_${folder} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()

typesight_test(fuzz SOURCES replay_test.cc LIBRARIES fuzz_targets)
typesight_script_test(fuzz limits)
