// Turns an index's answers into the API's, one at a time.
#pragma once

#include "server/service/catalog/loaded_index.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

v1::Outcome ToApi(Outcome outcome);
v1::Answer ToApi(const LoadedIndex& binary, AnswerId id);

// An answer that has nothing but an outcome.
v1::Answer Refusal(v1::Outcome outcome);

void Summarize(const LoadedIndex& binary, TypeId type, v1::TypeSummary& summary);

}  // namespace typesight
