typesight_find_library(elf gelf.h)
typesight_find_library(deflate libdeflate.h)
typesight_find_library(debuginfod elfutils/debuginfod.h)
typesight_find_library(lzma lzma.h)

typesight_library(elf
  SOURCES binary.cc binary_files.cc compression.cc debuginfod.cc elf_file.cc file_choice.cc
          file_identity.cc image_reader.cc inflate.cc kernel_tables.cc module_linker.cc
          package_link.cc relocations.cc symbols.cc unit_headers.cc
  PUBLIC typesight_program lib::elf
  PRIVATE lib::deflate lib::lzma lib::zstd ${CMAKE_DL_LIBS})
# It is loaded at run time.
target_include_directories(typesight_elf SYSTEM PRIVATE ${debuginfod_INCLUDE_DIR})
