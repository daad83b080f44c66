#include "server/service/catalog/index_name.h"

#include <fmt/format.h>

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace typesight {

Contents ContentsOf(const FileIdentity& file) {
  if (file.is_dwp) return kHasDwp;
  if (file.is_alt) return kHasAlt;
  return (file.has_code ? kHasCode : 0) | (file.has_dwarf ? kHasDwarf : 0) |
         (file.has_symbols ? kHasSymbols : 0);
}

std::optional<IndexName> IndexName::Parse(std::string_view text) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar("-."));
  IndexName name;
  if (parts.size() == 4 && absl::SimpleHexAtoi(parts[0], &name.contents) &&
      absl::SimpleHexAtoi(parts[1], &name.inputs) && absl::SimpleHexAtoi(parts[2], &name.uploads) &&
      name.ToString() == text) {
    return name;
  }
  return std::nullopt;
}

std::string IndexName::ToString() const {
  return fmt::format("{:02x}-{:016x}-{:x}.index", contents, inputs, uploads);
}

}  // namespace typesight
