#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

#include "client/cli/addresses.h"
#include "client/cli/commands.h"
#include "client/cli/terminal.h"
#include "client/render/answer.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

// Each distinct answer is rendered once. A row is then `before`, the address and its answer's text.
struct RowParts {
  std::string heading;
  std::string_view before;
  size_t address_width = 0;
  std::vector<std::string> after;
};

RowParts JsonParts(const Resolution& resolution) {
  RowParts parts{.before = R"({"address":")"};
  for (const v1::Answer& answer : resolution.answers) {
    parts.after.push_back("\"," + AnswerJson(answer).members() + "}\n");
  }
  return parts;
}

RowParts TextParts(const Resolution& resolution, const v1::AddressGroup& group) {
  if (group.addresses().empty()) return {};
  TextTable table(kAnswerAlignments);
  for (const v1::Answer& answer : resolution.answers) table.Add(AnswerCells(answer));
  table.AddHeading(AnswerHeadings());

  constexpr std::string_view kHeading = "ADDRESS";
  RowParts parts{.after = table.Lines(StandardPainter())};
  parts.address_width =
      std::max(kHeading.size(), Hex(std::ranges::max(group.addresses())).size()) + 2;
  parts.heading =
      StandardPainter()(Style::kHeading, fmt::format("{:{}}", kHeading, parts.address_width)) +
      parts.after.back();
  return parts;
}

absl::Status PrintRows(const AddressBatch& batch, const Resolution& resolution,
                       const RowParts& parts, Format format) {
  constexpr size_t kBlockBytes = 1 << 16;
  fmt::memory_buffer block;
  const auto flush = [&] {
    Print({block.data(), block.size()});
    block.clear();
  };
  const absl::Status status = batch.ForEach(
      [&](size_t n) {
        block.append(parts.before);
        const size_t column_end = block.size() + parts.address_width;
        fmt::format_to(fmt::appender(block), FMT_COMPILE("0x{:x}"), batch.group.addresses(n));
        while (block.size() < column_end) block.push_back(' ');
        block.append(parts.after[resolution.rows[n]]);
        if (block.size() >= kBlockBytes) flush();
        return absl::OkStatus();
      },
      [&](const BadAddress& bad) { block.append(bad.Row(format)); });
  flush();
  return status;
}

}  // namespace

absl::Status RunResolve(const QueryOptions& options) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const Target target, session->Find(options.target));
  if (!target.is_ready()) {
    // "unknown_binary" is an answer, which lets a pipeline go on.
    absl::Status why = session->WhyNotReady(target);
    if (!absl::IsNotFound(why)) return why;
    Warn(std::string(why.message()));
  }
  bool has_heading = false;
  return ForEachAddressBatch(
      options, *session, target, [&](const AddressBatch& batch) -> absl::Status {
        ASSIGN_OR_RETURN(const Resolution resolution, session->client().Resolve(batch.group));
        const RowParts parts = options.format == Format::kText ? TextParts(resolution, batch.group)
                                                               : JsonParts(resolution);
        if (!std::exchange(has_heading, true)) Print(parts.heading);
        return PrintRows(batch, resolution, parts, options.format);
      });
}

}  // namespace typesight
