#include "client/cli/profiles/profile_commands.h"
#include "client/cli/profiles/profile_loader.h"
#include "client/cli/session/terminal.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

Details DetailsFor(const ReportView& view) {
  if (view.sort.empty()) return {.frames = true, .owners = true, .holdings = true, .stacks = true};
  const bool needs_callers = view.SortsBy(SortKey::kSourceLine) || view.SortsBy(SortKey::kCaller);
  const bool needs_owners = view.SortsBy(SortKey::kOwner) || !view.owners.empty();
  return {.frames = needs_callers || view.SortsByCode(),
          .owners = needs_owners,
          .stacks = needs_callers || needs_owners};
}

}  // namespace

absl::Status RunReport(const ProfileOptions& options) {
  RETURN_IF_ERROR(CheckIsNoInput(options.output, options.files));
  ReportView view = options.view;
  if (options.format == ReportFormat::kHtml && !view.sort.empty()) {
    return absl::InvalidArgumentError("a click sorts the page.\n  try: leave out --sort");
  }
  if (options.format == ReportFormat::kCsv && view.sort.empty()) view.sort = {SortKey::kTypeOffset};

  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  view.describes_raw_types = options.format == ReportFormat::kJson;
  ProfileLoader loader(*session, options, DetailsFor(view));
  ASSIGN_OR_RETURN(const ResolvedProfile profile, loader.Load(options.files));
  const auto report =
      MakeReport(profile, view, [&](const v1::TypeSummary& type) { return loader.LayoutOf(type); });
  if (!report.ok() || options.format == ReportFormat::kCsv) WarnOfGaps(profile);
  RETURN_IF_ERROR(report.status());
  switch (options.format) {
    case ReportFormat::kText:
      return WriteOutput(options.output, TextReport(*report, PainterFor(options.output)));
    case ReportFormat::kJson:
      return WriteOutput(options.output, JsonReport(*report));
    case ReportFormat::kCsv:
      return WriteOutput(options.output, CsvReport(*report));
    case ReportFormat::kHtml:
      return WriteOutput(options.output, HtmlReport(*report));
  }
  return absl::OkStatus();
}

}  // namespace typesight
