typesight_find_library(dw elfutils/libdw.h)

typesight_library(dwarf
  SOURCES cfa_machine.cc frames.cc
  PUBLIC typesight_elf
  PRIVATE lib::dw)
