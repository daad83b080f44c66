typesight_test(base
  SOURCES cold_table_test.cc
  LIBRARIES typesight_base)
