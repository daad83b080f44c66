typesight_test(client SOURCES client_test.cc LIBRARIES typesight_client typesight_render)

foreach(name commands page recordings reports)
  typesight_program_test(client ${name})
endforeach()
