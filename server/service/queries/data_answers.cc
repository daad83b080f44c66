#include "server/service/queries/data_answers.h"

#include "core/base/utf8.h"
#include "core/types/member_path.h"
#include "server/service/queries/api_answer.h"

namespace typesight {

std::optional<v1::Answer> SymbolAnswer(const Program& program, Address address) {
  const Symbol* symbol = program.image.SymbolAt(address);
  if (!symbol || symbol->kind == SymbolKind::kFunction || symbol->size == 0) return std::nullopt;
  v1::Answer answer;
  answer.set_outcome(program.debug.units.empty() ? v1::OUTCOME_NO_DEBUG_INFO
                                                 : v1::OUTCOME_NO_VARIABLE);
  answer.set_variable(Utf8Text(program.image.names[symbol->name]));
  answer.set_offset(address - symbol->address);
  return answer;
}

std::optional<Datum> DatumAt(const Program& program, Address address) {
  const TypeGraph& types = program.types;
  const Global* global = program.debug.GlobalAt(address);
  if (!global || types.Canonical(global->type) == TypeId::kVoid) return std::nullopt;
  const auto offset = static_cast<int64_t>(address - global->address + global->piece_offset);
  const TypeGraph::Element element = types.ElementAt(global->type, offset, /*is_unbounded=*/true);
  return Datum{global->name, element.type, static_cast<uint64_t>(element.offset)};
}

v1::Answer DatumAnswer(const LoadedIndex& binary, const Datum& datum) {
  const TypeGraph& types = binary.program().types;
  const auto& [variable, type, offset] = datum;
  v1::Answer answer;
  answer.set_outcome(v1::OUTCOME_OK);
  answer.set_kind(v1::MEMORY_KIND_DATA);
  answer.set_evidence(v1::EVIDENCE_VARIABLE);
  answer.set_variable(Utf8Text(binary.program().debug.names[variable]));
  Summarize(binary, type, *answer.mutable_type());
  answer.set_offset(offset);
  // A hole has no member.
  for (const MemberPath& path : MembersAt(types, {.root = type,
                                                  .width = 1,
                                                  .offset = static_cast<int64_t>(offset),
                                                  .is_complete = true})) {
    const std::string member = Utf8Text(path.Text(types));
    if (answer.member_type().empty()) {
      answer.set_member(member);
      answer.set_member_type(binary.FactsOf(path.leaf().spelled).name);
    } else {
      answer.add_alternatives(member);
    }
  }
  return answer;
}

}  // namespace typesight
