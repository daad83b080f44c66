typesight_library(cli_profiles
  SOURCES annotate_profile_command.cc binary_finder.cc diff_command.cc event_choice.cc
          function_names.cc gaps.cc profile_loader.cc recorded_callers.cc report_command.cc site_resolver.cc
  PUBLIC typesight_cli_session typesight_formats typesight_report)
