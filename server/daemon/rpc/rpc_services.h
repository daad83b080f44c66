// The methods of typesight.v1: which right each needs, and what answers it.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <vector>

#include "server/daemon/fleet/intake.h"
#include "server/daemon/fleet/inventory.h"
#include "server/daemon/rpc/tokens.h"
#include "server/service/service.h"

namespace typesight {

struct RpcMethod {
  // Takes each message of one call, and null after the last if the client streams and the server
  // does not. Returns whether it filled in `reply`.
  using Handler =
      std::function<absl::StatusOr<bool>(const Call& call, const google::protobuf::Message* request,
                                         google::protobuf::Message& reply)>;

  const google::protobuf::MethodDescriptor* descriptor;
  const google::protobuf::Message* request;  // Prototypes.
  const google::protobuf::Message* reply;
  Right right;
  std::function<Handler()> new_handler;
  // The size of request from which its work takes so long that other calls should come first.
  size_t bulk_bytes = 8 << 20;
};

std::vector<RpcMethod> RpcMethods(Service& service, Inventory& inventory, Intake& intake,
                                  Store& store, Metrics& metrics);

}  // namespace typesight
