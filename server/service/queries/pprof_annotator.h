#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/service/catalog/call.h"
#include "server/service/catalog/loaded_index.h"
#include "typesight/v1/profile_service.pb.h"

namespace typesight {

using ResolveCall =
    absl::FunctionRef<absl::Status(const v1::ResolveRequest&, v1::ResolveResponse&)>;

// Null unless the binary is ready. It lasts until the call is over.
using IndexFinder = absl::FunctionRef<const LoadedIndex*(const BuildId&)>;

// Does the work of the AnnotateProfile call, through `resolve`, whose replies it trusts.
absl::Status AnnotatePprof(const v1::AnnotateProfileRequest& request, ResolveCall resolve,
                           IndexFinder find_index, v1::AnnotateProfileResponse& response,
                           const Call& call = {});

}  // namespace typesight
