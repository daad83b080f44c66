typesight_test(client
  SOURCES address_list_test.cc client_test.cc
  LIBRARIES typesight_cli_queries)

foreach(name commands guesses page recordings reports)
  typesight_script_test(client ${name})
endforeach()
