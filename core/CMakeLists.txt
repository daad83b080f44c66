# In dependency order: a folder uses only those above it.
add_subdirectory(base)
add_subdirectory(arch)
