find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED GLOBAL)
typesight_find_library(prometheus-cpp-core prometheus/registry.h)
typesight_find_library(seccomp seccomp.h)

# The daemon: its transport, its loader, and the child processes that read binaries for it.
typesight_library(daemon
  SOURCES child_process.cc config.cc daemon.cc endpoint.cc fleet_loader.cc gate.cc http_server.cc
          inventory.cc inventory_upload.cc log.cc machine.cc metrics.cc rpc_server.cc
          rpc_services.cc sandbox.cc tokens.cc worker.cc worker_main.cc
  PUBLIC typesight_sources spdlog::spdlog
  PRIVATE typesight_dwarf typesight_stubs Boost::headers CLI11::CLI11 gRPC::grpc++_reflection
          lib::prometheus-cpp-core lib::seccomp nlohmann_json::nlohmann_json OpenSSL::SSL)
target_compile_definitions(typesight_daemon PRIVATE TYPESIGHT_VERSION="${PROJECT_VERSION}")

add_executable(typesightd main.cc)
target_link_libraries(typesightd PRIVATE typesight_daemon absl::synchronization)
