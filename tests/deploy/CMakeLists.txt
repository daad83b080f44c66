add_executable(pipeline ${PROJECT_SOURCE_DIR}/docs/examples/pipeline.cc)
set_target_properties(pipeline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(pipeline PRIVATE -O0)
target_link_libraries(pipeline PRIVATE typesight::client)

# These test how the programs are shipped, which the sanitizers have nothing to say about.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()
set(environment TYPESIGHT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} PYTHONDONTWRITEBYTECODE=1
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/server DEBUGINFOD_URLS=)
foreach(name chart install pods)
  add_test(NAME deploy_${name} COMMAND ${DEBIAN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(deploy_${name} PROPERTIES
    LABELS deploy ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(deploy_pods PROPERTIES RESOURCE_LOCK seaweedfs)
