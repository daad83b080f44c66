#pragma once

#include "absl/status/status.h"
#include "server/daemon/fleet/inventory.h"

namespace typesight {

// The DeleteUnused call, which proto/ documents.
absl::Status DeleteUnused(Inventory& inventory, Store& store, const Call& call,
                          const v1::DeleteUnusedRequest& request,
                          v1::DeleteUnusedResponse& response);

}  // namespace typesight
