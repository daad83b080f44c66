#include "client/cli/profiles/profile_commands.h"
#include "client/cli/profiles/profile_loader.h"
#include "client/cli/session/terminal.h"
#include "core/base/status_macros.h"

namespace typesight {

absl::Status RunReport(const ProfileOptions& options) {
  RETURN_IF_ERROR(CheckIsNoInput(options.output, options.files));
  ReportView view = options.view;
  if (options.format == ReportFormat::kHtml && !view.sort.empty()) {
    return absl::InvalidArgumentError(
        "the page is by type, and a click sorts it.\n  try: leave out --sort");
  }
  if (options.format == ReportFormat::kCsv && view.sort.empty()) view.sort = {SortKey::kTypeOffset};

  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ProfileLoader loader(*session, options, view.sort.empty() || view.SortsByCode());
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
