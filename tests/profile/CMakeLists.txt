typesight_test(profile
  SOURCES advice_test.cc perf_file_test.cc pprof_test.cc rows_test.cc
  LIBRARIES lib::zstd test_workbench typesight_advice typesight_formats typesight_queries)
