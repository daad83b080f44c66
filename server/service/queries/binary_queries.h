// The queries about a binary as a whole: its statistics and its symbols.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "server/service/catalog/loaded_index.h"
#include "server/service/queries/locator.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// Fills in all but the counts.
void MeasureBinary(const LoadedIndex& binary, v1::GetStatsResponse& response);

// Of every instruction that accesses memory.
void CountAccesses(const LoadedIndex& binary, v1::Counts& counts);

void CountAddresses(const Locator& locator, std::span<const uint64_t> given, v1::Counts& counts);

absl::Status FindNamedSymbols(const Locator& locator, const v1::FindSymbolsRequest& request,
                              v1::FindSymbolsResponse& response);

}  // namespace typesight
