typesight_test(program
  SOURCES demangle_test.cc
  LIBRARIES typesight_program)
