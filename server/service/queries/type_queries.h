#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "server/service/catalog/loaded_index.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// Adds one layout for each different type that has the name.
absl::Status DescribeType(const LoadedIndex& binary, std::string_view name,
                          v1::GetTypeResponse& response);

}  // namespace typesight
