// One answer, as every command shows it.
#pragma once

#include <string>
#include <vector>

#include "client/render/json.h"
#include "client/render/table.h"
#include "typesight/v1/answer.pb.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// "status" and all that follows it in a row of `resolve --format jsonl`.
JsonObject AnswerJson(const v1::Answer& answer);

// The columns of AnswerCells.
inline constexpr char kAnswerAlignments[] = "lrlrll";
Cells AnswerHeadings();
Cells AnswerCells(const v1::Answer& answer);

// "(got)" or "(no_variable)".
std::string UntypedName(v1::Outcome outcome, v1::MemoryKind kind);

// In a few words: "struct node +0x10 slots[].key", "(got)" or "(no_variable)".
std::string AnswerPhrase(const v1::Answer& answer, const Painter& paint);

// "Book.asks or Book.bids". Empty without an owner.
std::string OwnerText(const v1::Answer& answer);

// "walk+0x1c", or empty if no symbol covers the address.
std::string PlaceName(const v1::SymbolOffset& place);

// Sixteen hex digits. A JSON number could not hold them all.
std::string LayoutHash(const v1::TypeSummary& type);

}  // namespace typesight
