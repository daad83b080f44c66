typesight_test(server
  SOURCES catalog_test.cc fair_share_test.cc machine_test.cc mapping_test.cc worker_test.cc
  LIBRARIES test_workbench typesight_config typesight_worker)

foreach(name bucket debuginfod fairness faults isolated operation queries retention uploads)
  typesight_script_test(server ${name})
endforeach()

# Two SeaweedFS servers would talk to each other through its sockets in /tmp, whatever their network.
set_tests_properties(server_isolated PROPERTIES RESOURCE_LOCK seaweedfs)
