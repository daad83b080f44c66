// The commands that read whole profiles.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/session/session.h"
#include "client/report/report.h"

namespace typesight {

enum class ReportFormat : uint8_t { kText, kJson, kCsv, kHtml };
enum class Skid : uint8_t { kAsRecorded, kAlways, kNever };

struct ProfileOptions {
  SessionOptions session;
  std::vector<std::string> files;
  std::string output;  // Empty for standard output.
  ReportFormat format = ReportFormat::kText;
  Skid skid = Skid::kAsRecorded;
  bool trust_paths = false;  // Where a profile has no build-id.
  std::string symfs;         // The root of the recorded paths. Empty for this machine's.
  std::vector<std::string> binary_files;  // [NAME=]FILE
  bool leaves_out_guesses = false;
  ReportView view;

  // Filters. An empty one lets all pass.
  std::vector<std::string> binaries;
  std::vector<std::string> processes;
  std::vector<std::string> events;

  bool IsExact(bool as_recorded) const {
    return skid == Skid::kAsRecorded ? as_recorded : skid == Skid::kNever;
  }
};

absl::Status RunReport(const ProfileOptions& options);
absl::Status RunDiff(const ProfileOptions& options);
absl::Status RunAnnotateProfile(const ProfileOptions& options);

}  // namespace typesight
