// Classifies memory that no source type describes: spills, the GOT, literals and vtables. A kind is
// given only on proof, so that it never hides an access that we failed to type.
#pragma once

#include "core/flow/choice/candidates.h"

namespace typesight {

// kNone unless a kind is proven.
MemoryKind KindOfUntypedMemory(const Access& access);

}  // namespace typesight
