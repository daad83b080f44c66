#include "client/cli/queries/address_rows.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/frames.h"
#include "core/base/status_macros.h"

namespace typesight {

absl::Status RunSymbolize(const QueryOptions& options) {
  return ForEachBatchOfAnyBinary(
      options, [&](const Client& client, const AddressBatch& batch) -> absl::Status {
        ASSIGN_OR_RETURN(const Symbolization symbols, client.Symbolize(batch.group));
        if (options.format == Format::kJsonLines) {
          const FrameJson json(symbols);
          return PrintJsonRows(batch,
                               [&](size_t n, auto& out) { json.AppendRow(symbols[n], out); });
        }
        const FrameText text(symbols, StandardPainter());
        const size_t width = AddressColumnWidth(batch);
        return PrintTextRows(batch,
                             [&](size_t n, auto& out) { text.Append(symbols[n], width, out); });
      });
}

}  // namespace typesight
