// What both ends of worker.proto share.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/elf/file_identity.h"
#include "server/daemon/worker/worker.pb.h"

namespace typesight {

inline constexpr std::string_view kWorkerIndexName = "index";  // In the scratch folder.
inline constexpr int kOutOfMemoryExit = 86;

// Without the newline.
std::string ToLine(const google::protobuf::Message& message);

// False, and silent, if the line is no such message.
bool ParseLine(std::string_view line, google::protobuf::Message& message);

worker::Identity ToMessage(const absl::StatusOr<FileIdentity>& file);
absl::StatusOr<FileIdentity> FromMessage(const worker::Identity& message);

}  // namespace typesight
