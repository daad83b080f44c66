#include "server/daemon/rpc/gate.h"

#include <fmt/format.h>

#include "core/base/hash.h"
#include "core/base/status_macros.h"
#include "proto/limits.h"

namespace typesight {

absl::StatusOr<Caller> Gate::Authorize(const grpc::ServerContext& context, Right right) const {
  if (tokens_ == nullptr) return Caller{.id = HashText(context.peer())};
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return tokens_->Check("", right);
  return tokens_->Check({header->second.data(), header->second.size()}, right);
}

absl::Status Gate::Admit(FairShare& slots, Caller caller,
                         std::optional<FairShare::Claim>& slot) const {
  // The slot comes first, so that a stop that finds no call has turned away all that follow.
  const bool has_slot = slot.emplace(slots, caller).TryGrow(1);
  if (is_closed_) return absl::UnavailableError("the daemon is stopping");
  if (has_slot) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("this caller's share of {} {} is taken (--max-calls){}", slots.capacity(),
                  &slots == &calls_ ? "calls at once" : "open streams", kTryAgain));
}

absl::Status Gate::AdmitCall(Caller caller, std::optional<FairShare::Claim>& slot) {
  return Admit(calls_, caller, slot);
}

absl::Status Gate::AdmitStream(Caller caller, std::optional<FairShare::Claim>& slot) {
  return Admit(streams_, caller, slot);
}

absl::Status Gate::Reserve(FairShare::Claim& claim, uint64_t bytes, const Call& call,
                           bool may_wait) {
  constexpr absl::Duration kLongestWait = absl::Seconds(30);
  const auto needed = [&] { return (claim.amount() + bytes + (1 << 20) - 1) >> 20; };
  if (!claim.CouldEverGrow(bytes)) {
    return absl::ResourceExhaustedError(fmt::format(
        "the call needs {} MiB of memory, which is more than its share of --max-in-flight can ever "
        "be: send less in one request",
        needed()));
  }
  if (claim.Grow(bytes, may_wait ? call.WaitUntil(kLongestWait) : absl::InfinitePast(), call)) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(call.Check());
  return absl::ResourceExhaustedError(
      fmt::format("the call needs {} MiB of memory, which other calls and unread replies hold "
                  "(--max-in-flight){}",
                  needed(), kTryAgain));
}

}  // namespace typesight
