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

# NAME_test.py, which drives the real programs through server/rig.py. Debian's gRPC module is for
# Debian's own Python.
find_program(DEBIAN_PYTHON python3 HINTS /usr/bin REQUIRED)
function(typesight_program_test label name)
  set(rig ${PROJECT_SOURCE_DIR}/tests/server)
  set(environment TYPESIGHT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} PYTHONPATH=${rig}
      PYTHONDONTWRITEBYTECODE=1 DEBUGINFOD_URLS= TSAN_OPTIONS=suppressions=${rig}/tsan.supp)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    list(APPEND environment TYPESIGHT_SANITIZED=1)
  endif()
  add_test(NAME ${label}_${name} COMMAND ${DEBIAN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(${label}_${name} PROPERTIES
    LABELS ${label} ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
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
