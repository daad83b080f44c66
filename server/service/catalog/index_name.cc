#include "server/service/catalog/index_name.h"

#include <fmt/format.h>

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace typesight {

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
