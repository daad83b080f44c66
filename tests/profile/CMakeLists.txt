typesight_test(profile
  SOURCES address_space_test.cc advice_test.cc exactness_test.cc other_formats_test.cc
          perf_file_test.cc pprof_test.cc rows_test.cc wide_access_test.cc
  LIBRARIES lib::zstd test_workbench typesight_advice typesight_formats typesight_queries)
