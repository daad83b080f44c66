typesight_find_library(dw elfutils/libdw.h)

typesight_library(dwarf
  SOURCES cfa_machine.cc frames.cc line_program.cc source_reader.cc unit_ids.cc
  PUBLIC typesight_elf
  PRIVATE lib::dw)
