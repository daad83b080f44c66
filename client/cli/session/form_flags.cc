#include "client/cli/session/form_flags.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

absl::Status BadFlag(std::string_view flag, std::string_view value, std::string_view example) {
  return absl::InvalidArgumentError(
      fmt::format("cannot read {0} {1}.\n  try: hex numbers, as in {0} {2}", flag, value, example));
}

absl::Status ParseLandmark(std::string_view flag, const std::string& text, std::string_view example,
                           v1::AddressForm::Landmark& landmark) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  uint64_t address = 0;
  if (parts.first.empty() || !absl::SimpleHexAtoi(parts.second, &address)) {
    return BadFlag(flag, text, example);
  }
  landmark.set_name(parts.first);
  landmark.set_address(address);
  return absl::OkStatus();
}

absl::Status AddSections(const std::string& text, v1::AddressForm::Sections& sections) {
  const auto add = [&](const std::string& section) {
    return ParseLandmark("--section", section, ".text=ffffffffc0a41000", *sections.add_sections());
  };
  std::error_code error;
  const std::filesystem::directory_iterator folder(text, error);
  if (error) return add(text);
  for (const std::filesystem::path& file : folder) {
    std::string address;
    if (!(std::ifstream(file) >> address)) {
      return absl::PermissionDeniedError("cannot read " + file.native() + ".\n  try: as root");
    }
    RETURN_IF_ERROR(add(file.filename().native() + "=" + address));
  }
  return absl::OkStatus();
}

// Takes START-LIMIT@OFFSET, or a whole line of /proc/PID/maps.
absl::Status ParseMapping(const std::string& text, v1::AddressForm::Mapping& mapping) {
  std::vector<std::string> words =
      absl::StrSplit(text, absl::ByAnyChar("-@,: \t"), absl::SkipEmpty());
  if (const std::vector<std::string> columns = absl::StrSplit(text, ' ', absl::SkipEmpty());
      columns.size() >= 3 && words.size() > 3) {
    words = {words[0], words[1], columns[2]};
  }
  uint64_t start = 0;
  uint64_t limit = 0;
  uint64_t offset = 0;
  if (words.size() != 3 || !absl::SimpleHexAtoi(words[0], &start) ||
      !absl::SimpleHexAtoi(words[1], &limit) || !absl::SimpleHexAtoi(words[2], &offset)) {
    return BadFlag("--mapping", text, "7f3a5c026000-7f3a5c17b000@26000");
  }
  mapping.set_start(start);
  mapping.set_limit(limit);
  mapping.set_file_offset(offset);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::AddressForm> ParseForm(const FormFlags& flags) {
  v1::AddressForm form;
  form.set_meaning(flags.meaning);
  if (flags.file_offsets) form.mutable_file_offsets();
  if (!flags.load_bias.empty()) {
    const bool is_negative = flags.load_bias.starts_with('-');
    uint64_t bias = 0;
    if (!absl::SimpleHexAtoi(flags.load_bias.substr(is_negative ? 1 : 0), &bias)) {
      return BadFlag("--load-bias", flags.load_bias, "0x55d0c8a00000");
    }
    form.set_load_bias(is_negative ? -bias : bias);
  }
  for (const std::string& text : flags.mappings) {
    RETURN_IF_ERROR(ParseMapping(text, *form.mutable_mappings()->add_mappings()));
  }
  if (!flags.symbol.empty()) {
    RETURN_IF_ERROR(ParseLandmark("--symbol-at", flags.symbol, "_text=ffffffff9a200000",
                                  *form.mutable_symbol()));
  }
  for (const std::string& text : flags.sections) {
    RETURN_IF_ERROR(AddSections(text, *form.mutable_sections()));
  }
  if (!flags.module_base.empty()) {
    uint64_t base = 0;
    if (!absl::SimpleHexAtoi(flags.module_base, &base)) {
      return BadFlag("--module-base", flags.module_base, "0xffffffffc0a41000");
    }
    form.set_module_base(base);
  }
  return form;
}

}  // namespace typesight
