#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/cold_table.h"
#include "core/base/table.h"

namespace typesight {

// Names a string in one StringTable. Equal strings of one table have equal ids.
enum class StringId : uint32_t { kEmpty = 0 };

// Distinct strings, each ending in a NUL.
struct StringTable {
  Table<char> text;

  std::string_view operator[](StringId id) const { return &text[Raw(id)]; }

  bool is_terminated() const { return !text.empty() && text.back() == '\0'; }
};

// The same, for strings that batches read few of.
struct ColdStringTable {
  ColdTable<char> text;

  std::string_view operator[](StringId id) const;
};

class StringTableBuilder {
 public:
  StringId Intern(std::string_view text);

  // Valid until the next Intern.
  std::string_view operator[](StringId id) const { return text_.data() + Raw(id); }

  StringTable Finish() && { return {Table(std::move(text_))}; }
  ColdStringTable FinishCold() && { return {ColdTable(std::move(text_))}; }

 private:
  std::vector<char> text_ = {'\0'};
  absl::flat_hash_map<uint64_t, StringId> by_hash_;
};

}  // namespace typesight
