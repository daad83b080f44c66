typesight_test(client
  SOURCES address_list_test.cc client_test.cc short_names_test.cc
  LIBRARIES typesight_cli_queries)

foreach(name binaries callers commands containers guesses page profilers recordings reports skid)
  typesight_script_test(client ${name})
endforeach()
