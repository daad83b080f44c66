// The gRPC face of typesight.v1. It only passes calls through the gate and on.
#pragma once

#include <memory>

#include "server/daemon/fleet/inventory.h"
#include "server/daemon/rpc/gate.h"
#include "server/service/service.h"

namespace grpc {
class Service;
}

namespace typesight {

std::unique_ptr<grpc::Service> QueryRpcs(Gate& gate, Service& service, Metrics& metrics);
std::unique_ptr<grpc::Service> ProfileRpcs(Gate& gate, Service& service);
std::unique_ptr<grpc::Service> BinaryRpcs(Gate& gate, Service& service, Inventory& inventory);

}  // namespace typesight
