#include "client/cli/queries/addresses.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/explanation.h"
#include "core/base/status_macros.h"

namespace typesight {

absl::Status RunExplain(const QueryOptions& options) {
  const auto explain = [&](const Client& client, const Target& target,
                           uint64_t address) -> absl::StatusOr<std::string> {
    auto request = target.NewRequest<v1::ExplainRequest>();
    request.set_address(address);
    ASSIGN_OR_RETURN(const auto reply, client.Ask<v1::ExplainResponse>(request));
    if (options.format == Format::kJsonLines) {
      return JsonObject().Add("address", Hex(address)).Merge(ExplanationJson(reply)).Line();
    }
    const Painter& paint = StandardPainter();
    return paint(Style::kHeading, Hex(address)) + ExplanationText(reply, paint);
  };
  return PrintForEachAddress(options, explain);
}

}  // namespace typesight
