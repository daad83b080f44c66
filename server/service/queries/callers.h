#pragma once

#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/index/call_stack.h"
#include "proto/limits.h"
#include "server/service/catalog/catalog.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

using Stack = absl::InlinedVector<StackFrame, kMaxCallersFollowed + 1>;

// The return addresses of a request. Their binaries must outlive it.
class Callers {
 public:
  using Groups = google::protobuf::RepeatedPtrField<v1::AddressGroup>;

  // There is one lookup for each group.
  static absl::StatusOr<Callers> For(const Groups& groups, std::span<const Lookup> lookups);

  // Fails unless the group's column of callers fits it and these.
  absl::Status Check(const v1::AddressGroup& group) const;

  // Of the nth address of a group that passes that check.
  Stack StackOf(StackFrame sample, const v1::AddressGroup& group, int n) const;

 private:
  struct Caller {
    StackFrame frame;  // Without an index, the stack ends here.
    uint32_t next = 0;
  };

  std::vector<Caller> callers_ = {{}};  // By number.
};

}  // namespace typesight
