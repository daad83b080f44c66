#pragma once

#include "core/flow/choice/candidates.h"

namespace typesight {

// The kind of memory that no source type describes, where that is proven; otherwise kNone.
MemoryKind KindOfUntypedMemory(const Access& access);

}  // namespace typesight
