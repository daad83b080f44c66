add_subdirectory(catalog)
add_subdirectory(queries)

# The service without a transport, which the command line embeds.
typesight_library(service
  SOURCES service.cc
  PUBLIC typesight_catalog
  PRIVATE typesight_queries)
