typesight_test(profile
  SOURCES address_list_test.cc advice_test.cc perf_file_test.cc pprof_test.cc rows_test.cc
  LIBRARIES lib::zstd test_workbench typesight_profile)
