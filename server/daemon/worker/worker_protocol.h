// What both ends of worker.proto share.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

namespace typesight {

inline constexpr std::string_view kWorkerFlag = "--worker";
inline constexpr std::string_view kWorkerIndexName = "index";  // In the scratch folder.
inline constexpr int kOutOfMemoryExit = 86;

// Without the newline.
std::string ToLine(const google::protobuf::Message& message);

// False, and silent, if the line is no such message.
bool ParseLine(std::string_view line, google::protobuf::Message& message);

}  // namespace typesight
