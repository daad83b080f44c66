add_executable(pipeline ${PROJECT_SOURCE_DIR}/docs/examples/pipeline.cc)
set_target_properties(pipeline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(pipeline PRIVATE -O0)
target_link_libraries(pipeline PRIVATE typesight::client)

# These test how the programs are shipped, which the sanitizers have nothing to say about.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()
foreach(name chart install pods)
  typesight_script_test(deploy ${name})
endforeach()
set_tests_properties(deploy_pods PROPERTIES RESOURCE_LOCK seaweedfs)
