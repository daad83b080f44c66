#include "client/cli/profiles/profile_commands.h"
#include "client/cli/profiles/profile_loader.h"
#include "client/cli/session/terminal.h"
#include "client/report/diff.h"
#include "core/base/status_macros.h"

namespace typesight {

absl::Status RunDiff(const ProfileOptions& options) {
  RETURN_IF_ERROR(CheckIsNoInput(options.output, options.files));
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ProfileLoader loader(*session, options, Details());
  ASSIGN_OR_RETURN(const ResolvedProfile before, loader.Load({options.files.at(0)}));
  ASSIGN_OR_RETURN(const ResolvedProfile after, loader.Load({options.files.at(1)}));
  WarnOfGaps(before);
  WarnOfGaps(after);
  ASSIGN_OR_RETURN(const auto differences, Compare(before, after, options.view.types));
  if (options.format == ReportFormat::kJson) {
    return WriteOutput(options.output, JsonDiff(differences));
  }
  if (options.format == ReportFormat::kCsv) {
    return WriteOutput(options.output, CsvDiff(differences));
  }
  return WriteOutput(options.output,
                     TextDiff(differences, options.view.limit, PainterFor(options.output)));
}

}  // namespace typesight
