# A target of its own, because core/dwarf reads it too. It uses nothing else of core/flow.
typesight_library(languages
  SOURCES assembly.cc c.cc cxx.cc cxx_library.cc go.cc kernel.cc languages.cc rust.cc
  PUBLIC typesight_program)
target_include_directories(typesight_languages SYSTEM PRIVATE ${dw_INCLUDE_DIR})
