# In dependency order: a folder uses only those above it.
add_subdirectory(config)
add_subdirectory(monitoring)
add_subdirectory(worker)
add_subdirectory(fleet)
add_subdirectory(rpc)

add_executable(typesightd daemon.cc main.cc)
target_link_libraries(typesightd PRIVATE typesight_rpc absl::synchronization Boost::headers)
