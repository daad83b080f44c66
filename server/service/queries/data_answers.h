#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "server/service/catalog/loaded_index.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// A byte of a global variable whose type is known. The same byte of each element of an array is
// one datum.
struct Datum {
  StringId variable = StringId::kEmpty;
  TypeId type = TypeId::kVoid;  // Canonical. Of an array, its element.
  uint64_t offset = 0;

  bool operator==(const Datum&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Datum& datum) {
    return State::combine(std::move(state), datum.variable, datum.type, datum.offset);
  }
};

std::optional<Datum> DatumAt(const Program& program, Address address);

// What an address is answered with in place of `id`, the index's answer, which knows only code.
inline std::optional<Datum> DatumInPlaceOf(AnswerId id, const Program& program, Address address) {
  return id == BareAnswer(Outcome::kNoCode) ? DatumAt(program, address) : std::nullopt;
}

// Names the variable, and its member there.
v1::Answer DatumAnswer(const LoadedIndex& binary, const Datum& datum);

// For a variable without DWARF: the symbol's name and the offset in it. Empty outside of variables.
std::optional<v1::Answer> SymbolAnswer(const Program& program, Address address);

}  // namespace typesight
