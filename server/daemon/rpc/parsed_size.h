#pragma once

#include <google/protobuf/descriptor.h>
#include <grpcpp/support/byte_buffer.h>

#include <cstdint>

namespace typesight {

// About how much memory parsing `bytes` as `type` would take, found without taking any. An empty
// message of two bytes becomes a hundred. It counts up to where the bytes are damaged.
uint64_t ParsedSize(grpc::ByteBuffer& bytes, const google::protobuf::Descriptor& type);

}  // namespace typesight
