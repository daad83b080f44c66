typesight_test(dwarf
  SOURCES line_program_test.cc
  LIBRARIES typesight_dwarf test_workbench)
