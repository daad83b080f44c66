#pragma once

#include <memory>

#include "client/transport.h"
#include "server/service/service.h"

namespace typesight {

// Calls a service in this process, which must outlive the transport.
std::unique_ptr<Transport> LocalTransport(Service& service);

}  // namespace typesight
