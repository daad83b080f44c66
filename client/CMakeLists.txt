# The library for other programs. It needs nothing of ours but the API.
typesight_library(client
  SOURCES binary_client.cc client.cc connection.cc retry.cc symbolization.cc
  PUBLIC typesight_proto absl::function_ref absl::statusor
  PRIVATE typesight_stubs absl::flat_hash_map absl::strings)
add_library(typesight::client ALIAS typesight_client)

if(NOT TYPESIGHT_PROGRAMS)
  return()
endif()

add_subdirectory(render)
add_subdirectory(report)
add_subdirectory(cli)
