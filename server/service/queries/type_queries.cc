#include "server/service/queries/type_queries.h"

#include <fmt/format.h>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "core/base/status_macros.h"
#include "core/base/utf8.h"
#include "core/types/layout.h"
#include "server/service/queries/api_answer.h"
#include "server/service/queries/request_checks.h"

namespace typesight {
namespace {

static_assert(Raw(LayoutField::Role::kVirtualBases) + 1 == v1::TypeLayout::ROLE_VIRTUAL_BASES);

// C's names have a keyword and C++'s do not, but people write both either way.
std::span<const TypeId> TypesCalled(const TypeGraph& types, std::string name) {
  absl::RemoveExtraAsciiWhitespace(&name);
  if (const auto exact = types.Named(name); !exact.empty()) return exact;
  for (const std::string keyword : {"struct ", "union ", "enum ", "class "}) {
    const auto found =
        types.Named(name.starts_with(keyword) ? name.substr(keyword.size()) : keyword + name);
    if (!found.empty()) return found;
  }
  return {};
}

void DescribeField(const LoadedIndex& binary, const LayoutField& from, v1::TypeLayout::Field& to) {
  to.set_role(static_cast<v1::TypeLayout::Role>(Raw(from.role) + 1));
  if (from.member) {
    to.set_name(Utf8Text(binary.program().types.names[from.member->name]));
    to.set_type(binary.FactsOf(from.member->type).name);
    const TypeGraph& types = binary.program().types;
    if (const Type& type = types.Stripped(from.member->type); type.kind == TypeKind::kArray) {
      to.set_is_array(true);
      to.set_array_length(types.LengthOf(type));
    }
  }
  to.set_offset(from.offset);
  to.set_size(from.size);
  to.set_alignment(from.alignment);
  to.set_first_bit(from.first_bit);
  to.set_bit_size(from.bit_size);
  to.set_depth(from.depth);
}

}  // namespace

absl::Status DescribeType(const LoadedIndex& binary, std::string_view name,
                          v1::GetTypeResponse& response) {
  const TypeGraph& types = binary.program().types;
  absl::flat_hash_set<std::pair<std::string, uint64_t>> seen;
  ReplyBudget budget;
  for (const TypeId id : TypesCalled(types, std::string(name))) {
    const TypeId canonical = types.Canonical(id);
    const LoadedIndex::TypeFacts& facts = binary.FactsOf(canonical);
    if (types[canonical].kind == TypeKind::kDeclaration) continue;
    if (!seen.emplace(facts.name, facts.layout_hash).second) continue;

    const Layout layout = LayoutOf(types, id);
    v1::TypeLayout& described = *response.add_layouts();
    Summarize(binary, canonical, *described.mutable_type());
    described.set_alignment(layout.alignment);
    described.set_is_union(layout.is_union);
    RETURN_IF_ERROR(budget.Spend(described));
    for (const LayoutField& field : layout.fields) {
      DescribeField(binary, field, *described.add_fields());
      RETURN_IF_ERROR(budget.Spend(*described.fields().rbegin()));
    }
  }
  if (!response.layouts().empty()) return absl::OkStatus();
  // The message travels in a header, whose size is limited.
  return absl::NotFoundError(
      fmt::format("the binary defines no type named '{}'", Utf8Text(name.substr(0, 500))));
}

}  // namespace typesight
