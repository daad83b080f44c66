typesight_test(server
  SOURCES catalog_test.cc machine_test.cc worker_test.cc
  LIBRARIES test_workbench typesight_config typesight_worker)
set_tests_properties(server PROPERTIES LABELS server)

# What the tests with the label "server" need, beside the command line of any build.
add_custom_target(server_tests DEPENDS server_test typesightd)

foreach(name debuginfod faults isolated operation queries uploads)
  typesight_program_test(server ${name})
endforeach()

# Two SeaweedFS servers would talk to each other through its sockets in /tmp, whatever their network.
set_tests_properties(server_isolated PROPERTIES RESOURCE_LOCK seaweedfs)
