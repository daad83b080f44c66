# In dependency order: a folder uses only those above it.
add_subdirectory(base)
add_subdirectory(arch)
add_subdirectory(types)
add_subdirectory(program)
add_subdirectory(elf)
add_subdirectory(dwarf)
add_subdirectory(flow)
add_subdirectory(index)
