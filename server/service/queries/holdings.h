#pragma once

#include "server/service/catalog/loaded_index.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// Empty for an answer without a type, and for a scalar that is no part of a container.
v1::Holding HoldingOf(const LoadedIndex& binary, AnswerId id);

}  // namespace typesight
