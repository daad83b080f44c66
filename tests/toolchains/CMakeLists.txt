# These build small programs with every toolchain at hand, and ask the command line about them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name address_forms languages mismatch modules packaging)
  add_test(NAME toolchains_${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(toolchains_${name} PROPERTIES
    ENVIRONMENT "DEBUGINFOD_URLS=;TYPESIGHT=$<TARGET_FILE:typesight>")
endforeach()
