typesight_find_library(capstone capstone/capstone.h)

typesight_library(arch
  SOURCES cpus.cc decoder.cc
          x86_64/abi.cc x86_64/effects.cc x86_64/encoding.cc x86_64/lifter.cc x86_64/operands.cc
          x86_64/syntax.cc x86_64/translate.cc
  PUBLIC typesight_base
  PRIVATE lib::capstone)
