typesight_find_library(elf gelf.h)
typesight_find_library(deflate libdeflate.h)
typesight_find_library(lzma lzma.h)

typesight_library(elf
  SOURCES binary.cc binary_files.cc compression.cc elf_file.cc file_identity.cc image_reader.cc
          inflate.cc kernel_tables.cc module_linker.cc package_link.cc relocations.cc symbols.cc
  PUBLIC typesight_program lib::elf
  PRIVATE lib::deflate lib::lzma lib::zstd)
