#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/profile/advice/use.h"
#include "typesight/v1/profile_service.pb.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// The position in `layout.fields()` of the field that a member path starts with.
std::optional<int> FieldOf(const v1::TypeLayout& layout, uint64_t offset, std::string_view member);

// The bytes that a field touches, from its offset on.
uint64_t BytesOf(const v1::TypeLayout::Field& field);

struct SourceUse : SourceLine {
  uint64_t weight = 0;
};

// Where in one type, and from where in the source, its samples fell.
struct TypeUsage {
  TypeUsage(const v1::TypeLayout& layout, std::span<const Use* const> uses);

  // The heaviest is first.
  std::span<const SourceUse> SourcesOf(const v1::MemberTotals& member) const;

  std::vector<v1::Totals> fields;  // One for each of the layout's.
  std::map<std::pair<uint64_t, std::string_view>, std::vector<SourceUse>> sources;
};

}  // namespace typesight
