typesight_library(cli_profiles
  SOURCES annotate_profile_command.cc diff_command.cc profile_loader.cc report_command.cc
  PUBLIC typesight_cli_session typesight_formats typesight_report)
