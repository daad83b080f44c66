#include "core/base/string_table.h"

#include <algorithm>
#include <cstring>

#include "core/base/hash.h"

namespace typesight {

// Its length is not known before it is read, so ever longer slices are tried.
std::string_view ColdStringTable::operator[](StringId id) const {
  CheckSound(Raw(id) < text.size());
  const size_t rest = text.size() - Raw(id);
  for (size_t size = 256;; size *= 2) {
    const std::span<const char> slice = text.Slice(Raw(id), std::min(size, rest));
    const std::string_view string(slice.data(), strnlen(slice.data(), slice.size()));
    if (string.size() < size) return string;
  }
}

StringId StringTableBuilder::Intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  const auto [entry, is_new] =
      by_hash_.try_emplace(HashText(text), static_cast<StringId>(text_.size()));
  if (is_new) {
    text_.insert(text_.end(), text.begin(), text.end());
    text_.push_back('\0');
  }
  return entry->second;
}

}  // namespace typesight
