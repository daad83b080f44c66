#include "server/daemon/worker/worker_protocol.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "proto/limits.h"

namespace typesight {

std::string ToLine(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string line;
  printer.PrintToString(message, &line);
  return line;
}

bool ParseLine(std::string_view line, google::protobuf::Message& message) {
  struct : google::protobuf::io::ErrorCollector {
    void AddError(int /*line*/, int /*column*/, const std::string& /*text*/) override {}
  } silence;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&silence);
  return parser.ParseFromString(std::string(line), &message);
}

worker::Identity ToMessage(const absl::StatusOr<FileIdentity>& file) {
  // A line is limited in length, and the file chooses these.
  constexpr size_t kLongestText = 4096;
  worker::Identity message;
  if (!file.ok()) {
    message.set_error(std::string(file.status().message().substr(0, kLongestText)));
    return message;
  }
  message.set_id(file->id.bytes().substr(0, kMaxBuildIdBytes));
  message.set_has_build_id(file->has_build_id);
  message.set_has_code(file->has_code);
  message.set_has_dwarf(file->has_dwarf);
  message.set_has_symbols(file->has_symbols);
  message.set_is_alt(file->is_alt);
  message.set_is_dwp(file->is_dwp);
  message.set_dwarf_sections(file->dwarf_sections);
  message.set_debug_link(file->debug_link.substr(0, kLongestText));
  message.set_debug_link_crc(file->debug_link_crc);
  message.set_alt_link(file->alt_link.substr(0, kLongestText));
  message.set_alt_id(file->alt_id.bytes().substr(0, kMaxBuildIdBytes));
  return message;
}

absl::StatusOr<FileIdentity> FromMessage(const worker::Identity& message) {
  if (!message.error().empty()) return absl::InvalidArgumentError(message.error());
  return FileIdentity{.id = BuildId::FromBytes(message.id()),
                      .has_build_id = message.has_build_id(),
                      .has_code = message.has_code(),
                      .has_dwarf = message.has_dwarf(),
                      .has_symbols = message.has_symbols(),
                      .is_alt = message.is_alt(),
                      .is_dwp = message.is_dwp(),
                      .dwarf_sections = message.dwarf_sections(),
                      .debug_link = message.debug_link(),
                      .debug_link_crc = message.debug_link_crc(),
                      .alt_link = message.alt_link(),
                      .alt_id = BuildId::FromBytes(message.alt_id())};
}

}  // namespace typesight
