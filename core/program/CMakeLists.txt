typesight_find_library(iberty libiberty/demangle.h)
# Debian keeps each LLVM under a prefix of its own.
list(APPEND CMAKE_PREFIX_PATH /usr/lib/llvm-19)
typesight_find_library(LLVMDemangle llvm/Demangle/ItaniumDemangle.h)
# That folder may also hold libc++'s cxxabi.h, which must not hide the one of our C++ library.
set_target_properties(lib::LLVMDemangle PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "" INTERFACE_COMPILE_OPTIONS -idirafter${LLVMDemangle_INCLUDE_DIR})

typesight_library(program
  SOURCES address_map.cc cxx20_demangle.cc debug_info.cc debug_info_builder.cc demangle.cc folding.cc
          function_info.cc image.cc source_table.cc source_table_builder.cc
  PUBLIC typesight_types
  PRIVATE lib::iberty lib::LLVMDemangle)
