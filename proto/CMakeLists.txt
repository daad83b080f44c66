# The API: typesight_proto has its messages, and typesight_stubs its gRPC clients and services.
# Both are included as "typesight/v1/NAME.pb.h" and "typesight/v1/NAME.grpc.pb.h".
find_package(Protobuf REQUIRED GLOBAL)
find_package(gRPC REQUIRED GLOBAL)
typesight_link_archives("^gRPC::|^protobuf::libprotobuf$")
find_package(OpenSSL REQUIRED GLOBAL)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS typesight/v1/*.proto)

foreach(proto ${protos})
  cmake_path(GET proto STEM name)
  set(stem ${generated}/typesight/v1/${name})
  list(APPEND messages ${stem}.pb.cc ${stem}.pb.h)
  if(name MATCHES "_service$")
    list(APPEND stubs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
  endif()
endforeach()

add_custom_command(OUTPUT ${messages}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} ${protos}
  DEPENDS ${protos})
add_custom_command(OUTPUT ${stubs}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --grpc_out=${generated}
    --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${protos}
  DEPENDS ${protos})

add_custom_target(generated_api DEPENDS ${messages} ${stubs})
add_dependencies(generated_sources generated_api)

# protoc gives the statics of every message file the same names.
set_source_files_properties(${messages} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The stubs only forward calls, and take long to optimise.
set_source_files_properties(${stubs} PROPERTIES COMPILE_OPTIONS -O0)

typesight_library(proto
  SOURCES answer_rows.cc checksum.cc ${messages}
  PUBLIC protobuf::libprotobuf absl::status
  PRIVATE OpenSSL::Crypto)
target_include_directories(typesight_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
typesight_library(stubs SOURCES ${stubs} PUBLIC typesight_proto gRPC::grpc++)
