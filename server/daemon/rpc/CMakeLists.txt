typesight_library(rpc
  SOURCES gate.cc rpc_server.cc rpc_services.cc tokens.cc
  PUBLIC typesight_config typesight_fleet typesight_service typesight_stubs
  PRIVATE gRPC::grpc++_reflection OpenSSL::SSL)
