#include "core/profile/formats/read_profile.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "core/base/status_macros.h"
#include "core/profile/formats/callgrind.h"
#include "core/profile/formats/gperftools.h"
#include "core/profile/formats/gzip.h"
#include "core/profile/formats/perf/perf_file.h"
#include "core/profile/formats/pprof_file.h"
#include "core/profile/formats/rows.h"

namespace typesight {
namespace {

constexpr size_t kMaxGzipBytes = 1 << 30;

bool IsText(std::string_view start) {
  return std::ranges::none_of(
      start, [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
}

absl::StatusOr<Profile> ReadPlainProfile(Input& input, const ProcessFilter& filter,
                                         const StackOptions& stacks) {
  const std::string_view start = input.Peek(256).substr(0, 256);
  RETURN_IF_ERROR(input.status());
  if (start.empty()) return absl::InvalidArgumentError("it is empty");
  if (IsPerfData(start)) return ReadPerfData(input, filter, stacks);
  if (IsGperftools(start)) return ReadGperftools(input, filter, stacks);
  if (IsCallgrind(start)) return ReadCallgrind(input, filter);
  if (start.starts_with("\177ELF")) {
    return absl::InvalidArgumentError(
        "it is a program, not a profile.\n  try: perf record PROGRAM, and then typesight report "
        "perf.data");
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    return absl::InvalidArgumentError("it is UTF-16.\n  try: iconv -f UTF-16 -t UTF-8");
  }
  if (IsText(start)) return ReadRows(input, filter);
  ASSIGN_OR_RETURN(const std::string_view bytes, input.Rest(PprofFile::kMaxBytes));
  const absl::StatusOr<PprofFile> file = PprofFile::Parse(bytes);
  if (absl::IsOutOfRange(file.status())) return file.status();
  if (!file.ok()) {
    return absl::InvalidArgumentError(
        "it is not perf.data, the output of gperftools or callgrind, CSV or JSON Lines in UTF-8, "
        "nor a whole pprof profile");
  }
  return file->Summarize(filter, stacks);
}

absl::StatusOr<Profile> CheckSums(absl::StatusOr<Profile> profile) {
  if (!profile.ok()) return profile;
  std::vector<Cost> totals(profile->events.size());
  for (const auto& [site, cost] : profile->sites) totals[site.event] += cost;
  for (const Cost& total : totals) RETURN_IF_ERROR(total.CheckFits());
  return profile;
}

absl::StatusOr<Profile> ReadProfileAt(const std::string& path, const ProcessFilter& filter,
                                      const StackOptions& stacks) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return CheckSums(ReadPerfFolder(path, filter, stacks));
  }
  ASSIGN_OR_RETURN(Input input, Input::Open(path));
  return ReadProfile(std::move(input), filter, stacks);
}

}  // namespace

absl::StatusOr<Profile> ReadProfile(Input input, const ProcessFilter& filter,
                                    const StackOptions& stacks) {
  if (IsGzip(input.Peek(2))) {
    ASSIGN_OR_RETURN(const std::string_view packed, input.Rest(kMaxGzipBytes));
    ASSIGN_OR_RETURN(std::string plain, Gunzip(packed, kMaxGzipBytes));
    input = Input(std::move(plain));
  }
  return CheckSums(ReadPlainProfile(input, filter, stacks));
}

absl::StatusOr<Profile> ReadProfile(const std::string& path, const ProcessFilter& filter,
                                    const StackOptions& stacks) {
  const std::string prefix = (path == "-" ? "standard input" : path) + ": ";
  absl::StatusOr<Profile> profile = ReadProfileAt(path, filter, stacks);
  if (!profile.ok()) {
    return absl::Status(profile.status().code(), prefix + std::string(profile.status().message()));
  }
  for (std::string& warning : profile->warnings) warning.insert(0, prefix);
  return profile;
}

}  // namespace typesight
