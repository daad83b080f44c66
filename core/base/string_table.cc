#include "core/base/string_table.h"

#include <utility>

#include "core/base/hash.h"

namespace typesight {

StringId StringTableBuilder::Intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  for (uint64_t hash = HashText(text);; ++hash) {  // Strings that collide take the next key.
    const auto [entry, is_new] = by_hash_.try_emplace(hash, static_cast<StringId>(text_.size()));
    if (is_new) {
      text_.insert(text_.end(), text.begin(), text.end());
      text_.push_back('\0');
    }
    const std::string_view rest =
        std::string_view(text_.data(), text_.size()).substr(Raw(entry->second));
    if (rest.starts_with(text) && rest[text.size()] == '\0') return entry->second;
  }
}

StringTable StringTableBuilder::Finish() && { return {Table<char>(std::move(text_))}; }

}  // namespace typesight
