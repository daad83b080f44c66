find_package(GTest REQUIRED)

# One test program, NAME_test, for one source folder.
function(typesight_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Tests spend their time in the code under test, so optimising them only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "DEBUGINFOD_URLS=")
endfunction()

add_subdirectory(support)
add_subdirectory(accuracy)
add_subdirectory(arch)
add_subdirectory(elf)
add_subdirectory(flow)
add_subdirectory(index)
add_subdirectory(types)
add_subdirectory(server)
add_subdirectory(toolchains)
add_subdirectory(bench)
