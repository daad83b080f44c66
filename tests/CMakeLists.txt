find_package(GTest REQUIRED)

# Debian's gRPC module is for Debian's own Python.
find_program(DEBIAN_PYTHON python3 HINTS /usr/bin REQUIRED)

# Every suite runs through support/run_suite.py, which decides what a skipped test means.
function(typesight_suite name label)
  cmake_parse_arguments(ARG "" "" "COMMAND;ENVIRONMENT" ${ARGN})
  set(rig ${PROJECT_SOURCE_DIR}/tests/server)
  set(environment ${ARG_ENVIRONMENT} TYPESIGHT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} PYTHONPATH=${rig}
      PYTHONDONTWRITEBYTECODE=1 DEBUGINFOD_URLS= TSAN_OPTIONS=suppressions=${rig}/tsan.supp)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    list(APPEND environment TYPESIGHT_SANITIZED=1)
  endif()
  add_test(NAME ${name}
    COMMAND ${DEBIAN_PYTHON} ${PROJECT_SOURCE_DIR}/tests/support/run_suite.py ${ARG_COMMAND})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

# One test program, NAME_test, for one source folder.
function(typesight_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Tests spend their time in the code under test, so optimising them only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  typesight_suite(${name} ${name} COMMAND $<TARGET_FILE:${name}_test>)
endfunction()

# NAME_test.py. Most drive the real programs, through server/rig.py. Further arguments are added to
# its environment.
function(typesight_script_test label name)
  typesight_suite(${label}_${name} ${label} ENVIRONMENT ${ARGN}
    COMMAND ${DEBIAN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py -v)
endfunction()

add_subdirectory(support)
add_subdirectory(accuracy)
add_subdirectory(arch)
add_subdirectory(base)
add_subdirectory(dwarf)
add_subdirectory(elf)
add_subdirectory(flow)
add_subdirectory(index)
add_subdirectory(types)
add_subdirectory(program)
add_subdirectory(server)
add_subdirectory(deploy)
add_subdirectory(toolchains)
add_subdirectory(bench)
add_subdirectory(profile)
add_subdirectory(client)
add_subdirectory(fuzz)
