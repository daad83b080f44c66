// The queries about one place in a binary's code. Each fills in an empty response.
#pragma once

#include "absl/status/status.h"
#include "server/service/catalog/loaded_index.h"
#include "server/service/queries/locator.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

void ExplainAddress(const Locator& locator, uint64_t given, v1::ExplainResponse& response);

absl::Status ListVariablesAt(const LoadedIndex& binary, Address address,
                             v1::ListVariablesResponse& response);

absl::Status AnnotateFunctionAt(const LoadedIndex& binary, Address address,
                                v1::AnnotateFunctionResponse& response);

}  // namespace typesight
