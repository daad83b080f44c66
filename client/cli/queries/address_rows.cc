#include "client/cli/queries/address_rows.h"

#include <fmt/compile.h>

#include <algorithm>

#include "client/cli/session/terminal.h"
#include "client/render/text.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

absl::Status PrintRows(const AddressBatch& batch, Format format, RowWriter row) {
  constexpr size_t kBlockBytes = 1 << 16;
  fmt::memory_buffer block;
  const auto flush = [&] {
    Print({block.data(), block.size()});
    block.clear();
  };
  const absl::Status status = batch.ForEach(
      [&](size_t n) {
        row(n, block);
        if (block.size() >= kBlockBytes) flush();
        return absl::OkStatus();
      },
      [&](const BadAddress& bad) { AppendText(bad.Row(format), block); });
  flush();
  return status;
}

}  // namespace

absl::Status ForEachBatchOfAnyBinary(
    const QueryOptions& options,
    absl::FunctionRef<absl::Status(const Client&, const AddressBatch&)> answer) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const Target target, session->Find(options.target));
  if (!target.is_ready()) {
    absl::Status why = session->WhyNotReady(target);
    if (!absl::IsNotFound(why)) return why;
    Warn(std::string(why.message()));
  }
  return ForEachAddressBatch(options, *session, target, [&](const AddressBatch& batch) {
    return answer(session->client(), batch);
  });
}

absl::Status PrintJsonRows(const AddressBatch& batch, RowWriter rest) {
  return PrintRows(batch, Format::kJsonLines, [&](size_t n, fmt::memory_buffer& out) {
    fmt::format_to(fmt::appender(out), FMT_COMPILE(R"({{"address":"0x{:x}",)"),
                   batch.group.addresses(n));
    rest(n, out);
    AppendText("}\n", out);
  });
}

absl::Status PrintTextRows(const AddressBatch& batch, RowWriter rest) {
  const size_t width = AddressColumnWidth(batch);
  return PrintRows(batch, Format::kText, [&](size_t n, fmt::memory_buffer& out) {
    const size_t column_end = out.size() + width;
    fmt::format_to(fmt::appender(out), FMT_COMPILE("0x{:x}"), batch.group.addresses(n));
    while (out.size() < column_end) out.push_back(' ');
    rest(n, out);
  });
}

size_t AddressColumnWidth(const AddressBatch& batch) {
  const auto& addresses = batch.group.addresses();
  const size_t widest = addresses.empty() ? 0 : Hex(std::ranges::max(addresses)).size();
  return std::max(std::string_view("ADDRESS").size(), widest) + 2;
}

}  // namespace typesight
