#include <fmt/format.h>

#include <utility>

#include "client/cli/queries/address_rows.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/answer.h"
#include "client/render/frames.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

// Each distinct answer is rendered once.
absl::Status PrintAnswersAsJson(const AddressBatch& batch, const Resolution& resolution) {
  std::vector<std::string> answers;
  answers.reserve(resolution.answers.size());
  for (const v1::Answer& answer : resolution.answers) {
    answers.push_back(AnswerJson(answer).members());
  }
  const FrameJson frames(resolution.frames);
  return PrintJsonRows(batch, [&](size_t n, fmt::memory_buffer& out) {
    AppendText(answers[resolution.rows[n]], out);
    if (resolution.frames.rows.empty()) return;
    out.push_back(',');
    frames.AppendFrames(resolution.frames[n], out);
  });
}

absl::Status PrintAnswersAsText(const AddressBatch& batch, const Resolution& resolution,
                                bool with_heading) {
  TextTable table(kAnswerAlignments);
  for (const v1::Answer& answer : resolution.answers) table.Add(AnswerCells(answer));
  table.AddHeading(AnswerHeadings());
  const Painter& paint = StandardPainter();
  const std::vector<std::string> lines = table.Lines(paint);
  const size_t width = AddressColumnWidth(batch);
  if (with_heading && !batch.group.addresses().empty()) {
    Print(paint(Style::kHeading, fmt::format("{:{}}", "ADDRESS", width)) + lines.back());
  }
  const FrameText frames(resolution.frames, paint);
  return PrintTextRows(batch, [&](size_t n, fmt::memory_buffer& out) {
    AppendText(lines[resolution.rows[n]], out);
    if (resolution.frames.rows.empty() || resolution.frames[n].depth == 0) return;
    fmt::format_to(fmt::appender(out), "{:{}}in ", "", width);
    frames.Append(resolution.frames[n], width, out);
  });
}

}  // namespace

absl::Status RunResolve(const QueryOptions& options) {
  bool is_first = true;
  v1::ResolveRequest wanted;
  wanted.set_frames(options.frames);
  wanted.set_owners(true);
  return ForEachBatchOfAnyBinary(
      options, [&](const Client& client, const AddressBatch& batch) -> absl::Status {
        ASSIGN_OR_RETURN(const Resolution resolution, client.ResolveWith(wanted, batch.group));
        if (options.format == Format::kJsonLines) return PrintAnswersAsJson(batch, resolution);
        return PrintAnswersAsText(batch, resolution, std::exchange(is_first, false));
      });
}

}  // namespace typesight
