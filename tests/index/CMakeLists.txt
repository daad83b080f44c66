typesight_test(index
  SOURCES index_file_test.cc
  LIBRARIES typesight_index test_workbench)
