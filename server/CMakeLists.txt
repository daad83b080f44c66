# In dependency order: a folder uses only those above it.
add_subdirectory(service)
add_subdirectory(sources)
add_subdirectory(daemon)
