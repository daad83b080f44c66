typesight_library(cli_session
  SOURCES form_flags.cc known_files.cc local_transport.cc session.cc terminal.cc
  PUBLIC typesight_client typesight_render typesight_service)
