find_package(tomlplusplus 3.3 REQUIRED)

typesight_library(config
  SOURCES config.cc endpoint.cc machine.cc toml_file.cc
  PUBLIC typesight_sources
  PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
target_compile_definitions(typesight_config PRIVATE TYPESIGHT_VERSION="${PROJECT_VERSION}")
