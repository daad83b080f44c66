typesight_test(types
  SOURCES alignment_test.cc layout_test.cc member_path_test.cc
  LIBRARIES test_workbench typesight_index)
