add_subdirectory(session)
# The commands, which use the session and not each other.
add_subdirectory(queries)
add_subdirectory(profiles)
add_subdirectory(fleet)

add_executable(typesight main.cc)
target_compile_definitions(typesight PRIVATE TYPESIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(typesight PRIVATE
  typesight_cli_fleet typesight_cli_profiles typesight_cli_queries CLI11::CLI11)
