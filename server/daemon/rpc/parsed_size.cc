#include "server/daemon/rpc/parsed_size.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

namespace typesight {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;

// Each with the room that an array which doubles leaves behind on an arena.
constexpr uint64_t kSizeOfMessage = 128;
constexpr uint64_t kSizeOfString = 80;
constexpr uint64_t kSizeOfNumber = 32;

// For a field with a length that is no message.
uint64_t SizeOfBytes(const FieldDescriptor* field, uint64_t length) {
  if (field == nullptr || !field->is_packable()) return kSizeOfString + length;
  const auto type = static_cast<WireFormatLite::FieldType>(field->type());
  const bool is_varint =
      WireFormatLite::WireTypeForFieldType(type) == WireFormatLite::WIRETYPE_VARINT;
  return kSizeOfNumber + length * (is_varint ? 16 : 2);
}

// Returns false at damage.
bool AddSizeOfFields(google::protobuf::io::CodedInputStream& in,
                     const google::protobuf::Descriptor& type, uint64_t& size) {
  while (const uint32_t tag = in.ReadTag()) {
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    int length = 0;
    switch (WireFormatLite::GetTagWireType(tag)) {
      case WireFormatLite::WIRETYPE_START_GROUP:  // Its fields count as if they were outside it.
      case WireFormatLite::WIRETYPE_END_GROUP:
        size += kSizeOfMessage;
        continue;
      case WireFormatLite::WIRETYPE_LENGTH_DELIMITED:
        if (!in.ReadVarintSizeAsInt(&length)) return false;
        break;
      default:
        size += kSizeOfNumber;
        if (!WireFormatLite::SkipField(&in, tag)) return false;
        continue;
    }
    if (field == nullptr || field->message_type() == nullptr) {
      if (!in.Skip(length)) return false;
      size += SizeOfBytes(field, length);
      continue;
    }
    size += kSizeOfMessage;
    const auto [limit, depth_left] = in.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left < 0 || !AddSizeOfFields(in, *field->message_type(), size) ||
        !in.DecrementRecursionDepthAndPopLimit(limit)) {
      return false;
    }
  }
  return true;
}

}  // namespace

uint64_t ParsedSize(grpc::ByteBuffer& bytes, const google::protobuf::Descriptor& type) {
  grpc::ProtoBufferReader reader(&bytes);
  google::protobuf::io::CodedInputStream in(&reader);
  uint64_t size = kSizeOfMessage;
  AddSizeOfFields(in, type, size);
  return size;
}

}  // namespace typesight
