typesight_library(cli_queries
  SOURCES address_list.cc address_rows.cc addresses.cc annotate_command.cc explain_command.cc
          resolve_command.cc stats_command.cc symbolize_command.cc type_command.cc
          variables_command.cc
  PUBLIC typesight_cli_session)
