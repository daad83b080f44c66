typesight_test(server
  SOURCES catalog_test.cc machine_test.cc worker_test.cc
  LIBRARIES test_workbench typesight_daemon)
set_tests_properties(server PROPERTIES LABELS server)

# What the tests with the label "server" need, beside the command line of any build.
add_custom_target(server_tests DEPENDS server_test typesightd)

# These drive the real programs. Debian's gRPC module is for Debian's own Python.
find_program(DEBIAN_PYTHON python3 HINTS /usr/bin REQUIRED)
set(environment TYPESIGHT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} PYTHONDONTWRITEBYTECODE=1
    DEBUGINFOD_URLS= TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  list(APPEND environment TYPESIGHT_SANITIZED=1)
endif()
foreach(name debuginfod faults isolated operation queries uploads)
  add_test(NAME server_${name} COMMAND ${DEBIAN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(server_${name} PROPERTIES
    LABELS server ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endforeach()
