# These build small programs with every toolchain at hand, and ask the command line about them.
foreach(name address_forms faulty_dwarf languages mismatch modules packaging)
  typesight_script_test(toolchains ${name} TYPESIGHT=$<TARGET_FILE:typesight>)
endforeach()
