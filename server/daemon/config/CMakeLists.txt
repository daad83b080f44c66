typesight_library(config
  SOURCES config.cc endpoint.cc machine.cc
  PUBLIC typesight_sources
  PRIVATE CLI11::CLI11)
target_compile_definitions(typesight_config PRIVATE TYPESIGHT_VERSION="${PROJECT_VERSION}")
