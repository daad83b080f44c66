include(CMakeFindDependencyMacro)

# gRPC itself needs the other three.
find_dependency(absl)
find_dependency(OpenSSL)
find_dependency(Protobuf)
find_dependency(gRPC)

include(${CMAKE_CURRENT_LIST_DIR}/typesight-targets.cmake)
