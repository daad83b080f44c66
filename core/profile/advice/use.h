// Samples once they are resolved. These refer to answers and text that their maker keeps.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/profile/profile.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// A place in the source. Any part may be empty.
struct SourceLine {
  std::string_view file;
  uint32_t line = 0;
  std::string_view function;

  auto operator<=>(const SourceLine&) const = default;
};

// The samples of one instruction, with one call stack.
struct Use {
  const v1::Answer* answer = nullptr;
  Cost cost;
  std::string_view binary;
  std::string_view process;   // Empty unless it is known and was asked for.
  std::string_view function;  // The one in the symbol table, not an inlined one. May be empty.
  std::optional<uint64_t> function_offset;
  std::string_view file;  // May be empty.
  uint32_t line = 0;
  std::string_view inlined;    // The function that the line is in, if that was asked for.
  bool is_in_library = false;  // `function` is a system's header's or library's.
  // The innermost frame that is not a system's header or library, which may be a caller's. Without
  // one it is empty.
  SourceLine own;
  std::string_view caller;  // Empty if it is not known.

  SourceLine source() const { return {file, line, inlined.empty() ? function : inlined}; }
};

// Sums the costs of the uses that have one `key` into the first of them. That is much cheaper than
// taking the names in each use's answer to a table.
std::vector<Use> MergeUses(std::span<const Use> uses, const auto& key) {
  std::vector<Use> merged;
  absl::flat_hash_map<std::decay_t<decltype(std::invoke(key, uses.front()))>, size_t> positions;
  for (const Use& use : uses) {
    const auto [position, is_new] = positions.try_emplace(std::invoke(key, use), merged.size());
    if (is_new) {
      merged.push_back(use);
    } else {
      merged[position->second].cost += use.cost;
    }
  }
  return merged;
}

// One thread's samples of one member at one data address.
struct DataUse {
  const v1::Answer* answer = nullptr;  // It has a type.
  uint64_t address_space = 0;          // Equal addresses are the same memory only within one.
  uint64_t address = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;
  TouchCount count;
};

}  // namespace typesight
