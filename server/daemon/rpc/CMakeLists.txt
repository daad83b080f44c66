typesight_library(rpc
  SOURCES event_loop.cc gate.cc health.cc parsed_size.cc rpc_call.cc rpc_server.cc
          rpc_services.cc tls_files.cc tokens.cc watchdog.cc
  PUBLIC typesight_config typesight_fleet typesight_service gRPC::grpc++
  PRIVATE gRPC::grpc++_reflection OpenSSL::SSL)
typesight_private_proto(rpc health)
