typesight_find_library(capstone capstone/capstone.h)

typesight_library(arch
  SOURCES cpus.cc decoder.cc
          arm64/abi.cc arm64/arithmetic.cc arm64/lifter.cc arm64/memory.cc arm64/vector.cc
          ppc64le/abi.cc ppc64le/arithmetic.cc ppc64le/lifter.cc ppc64le/memory.cc
          x86_64/abi.cc x86_64/apx.cc x86_64/effects.cc x86_64/encoding.cc x86_64/lifter.cc x86_64/operands.cc
          x86_64/syntax.cc x86_64/translate.cc
  PUBLIC typesight_base
  PRIVATE lib::capstone)
