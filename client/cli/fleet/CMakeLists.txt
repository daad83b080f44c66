typesight_library(cli_fleet
  SOURCES binaries_command.cc upload_command.cc upload_plan.cc
  PUBLIC typesight_cli_session
  PRIVATE typesight_dwarf)
