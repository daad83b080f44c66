// The folders of the store. They are a stored format: every later release must read them.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/build_id.h"

namespace typesight {

inline constexpr std::string_view kBinariesFolder = "v1/binaries/";
inline constexpr std::string_view kIndexesFolder = "v1/indexes/";
inline constexpr std::string_view kUsageFolder = "v1/usage/";
inline constexpr std::string_view kLocksFolder = "v1/locks/";

// Each of them has a folder for each build-id.
inline std::string FolderOf(std::string_view parent, const BuildId& id) {
  return fmt::format("{}{}/", parent, id.Key());
}

inline std::optional<BuildId> OwnerOfKey(const std::string& key) {
  return BuildId::FromHex(std::filesystem::path(key).parent_path().filename().string());
}

inline std::string NameInKey(const std::string& key) { return key.substr(key.rfind('/') + 1); }

// Where a walk of `parent` starts if it is for the build-ids after `id`, which may be empty.
inline std::string KeyAfter(std::string_view parent, const BuildId& id) {
  return id.empty() ? "" : FolderOf(parent, id) + "z";
}

}  // namespace typesight
