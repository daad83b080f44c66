# The analysis passes small records by value, which stay in registers only where calls are inlined.
add_compile_options("$<$<AND:$<CXX_COMPILER_ID:Clang>,$<CONFIG:Release>>:SHELL:-mllvm -inline-threshold=700>")

typesight_find_library(dw elfutils/libdw.h)

# In dependency order: a folder uses only those above it.
add_subdirectory(base)
add_subdirectory(arch)
add_subdirectory(types)
add_subdirectory(program)
add_subdirectory(flow/languages)
add_subdirectory(elf)
add_subdirectory(dwarf)
add_subdirectory(flow)
add_subdirectory(index)
add_subdirectory(profile)
