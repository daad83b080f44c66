#pragma once

#include <string>

#include "client/render/json.h"
#include "client/render/text.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// What follows the address: the rest of its line, and indented lines below it.
std::string ExplanationText(const v1::ExplainResponse& explanation, const Painter& paint);
JsonObject ExplanationJson(const v1::ExplainResponse& explanation);

}  // namespace typesight
