typesight_test(types
  SOURCES layout_test.cc member_path_test.cc
  LIBRARIES test_workbench typesight_index)
