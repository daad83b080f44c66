typesight_test(elf
  SOURCES binary_files_test.cc binary_test.cc file_choice_test.cc image_test.cc
  LIBRARIES typesight_dwarf lib::dw test_workbench)
