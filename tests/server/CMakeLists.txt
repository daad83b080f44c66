typesight_test(server
  SOURCES catalog_test.cc machine_test.cc worker_test.cc
  LIBRARIES test_workbench typesight_config typesight_worker)

foreach(name debuginfod faults isolated operation queries uploads)
  typesight_script_test(server ${name})
endforeach()

# Two SeaweedFS servers would talk to each other through its sockets in /tmp, whatever their network.
set_tests_properties(server_isolated PROPERTIES RESOURCE_LOCK seaweedfs)
