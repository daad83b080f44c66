#include "core/base/build_id.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace typesight {

BuildId BuildId::FromBytes(std::string_view bytes) {
  BuildId id;
  if (bytes.find_first_not_of('\0') != std::string_view::npos) id.bytes_ = bytes;
  return id;
}

std::optional<BuildId> BuildId::FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0 || !std::ranges::all_of(hex, absl::ascii_isxdigit)) return std::nullopt;
  BuildId id = FromBytes(absl::HexStringToBytes({hex.data(), hex.size()}));
  return id.empty() ? std::nullopt : std::optional(std::move(id));
}

std::string BuildId::Hex() const { return absl::BytesToHexString(bytes_); }

std::string BuildId::Key() const { return Hex().substr(0, 2 * Unpadded().size()); }

std::string_view BuildId::Unpadded() const {
  return std::string_view(bytes_).substr(0, bytes_.find_last_not_of('\0') + 1);
}

}  // namespace typesight
