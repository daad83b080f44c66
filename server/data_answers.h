#pragma once

#include <optional>

#include "server/loaded_index.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// The global variable that holds the byte at `address`, and its member there. Without DWARF it has
// only the symbol's name and the offset in it. Empty outside of variables.
std::optional<v1::Answer> DataAnswer(const LoadedIndex& binary, Address address);

}  // namespace typesight
