#include "server/daemon/worker/worker.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "proto/limits.h"
#include "server/daemon/worker/child_process.h"
#include "server/daemon/worker/worker_protocol.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// What a child has written so far.
struct Transcript {
  void Add(std::string_view line, const Worker::Progress& progress) {
    const std::vector<std::string> words =
        absl::StrSplit(std::string(line), absl::MaxSplits(' ', 2));
    double done = 0;
    if (words.size() == 3 && words[0] == "progress" && absl::SimpleAtod(words[1], &done)) {
      if (progress) progress(words[2].substr(0, 100), done);
    } else if (words.size() == 3 && words[0] == "result" && absl::SimpleAtoi(words[1], &code)) {
      absl::CUnescape(words[2], &text);
    } else {
      last_words = line.substr(0, 300);
    }
  }

  int code = -1;  // Of its result, once it has given one.
  std::string text;
  std::string last_words;
};

// How a C library, a mapping and a new thread each say it.
bool SpeaksOfMemory(const std::string& text) {
  return absl::StrContains(text, "out of memory") ||
         absl::StrContains(text, std::strerror(ENOMEM)) ||
         absl::StrContains(text, std::strerror(EAGAIN));
}

absl::StatusOr<bool> IsYes(const absl::StatusOr<std::string>& outcome) {
  if (!outcome.ok()) return outcome.status();
  return *outcome == "1";
}

}  // namespace

absl::StatusOr<std::string> Worker::Run(const Task& task) const {
  Transcript transcript;
  ChildCommand command = {
      .program = options_.program,
      .arguments = {"typesightd", std::string(kWorkerFlag), std::string(task.name),
                    std::to_string(getpid()), std::to_string(options_.memory),
                    std::to_string(options_.threads), task.is_trusted ? "1" : "0", scratch_},
      .environment = task.environment,
      .time_limit = options_.time_limit,
      .stop = stop_,
      .on_line = [&](std::string_view line) { transcript.Add(line, task.progress); },
  };
  command.arguments.insert(command.arguments.end(), task.files.begin(), task.files.end());
  ASSIGN_OR_RETURN(const int ending, RunChild(command));
  if (transcript.code == 0) return std::move(transcript.text);
  if (transcript.code < 0) return ExplainDeath(ending, transcript.last_words);
  if (SpeaksOfMemory(transcript.text)) return ExplainDeath(ending, transcript.text);
  return absl::Status(static_cast<absl::StatusCode>(transcript.code), transcript.text);
}

// Runs a task on binaries, and tells their faults from the machine's.
absl::StatusOr<std::string> Worker::Read(const Task& task) const {
  absl::StatusOr<std::string> outcome = Run(task);
  if (outcome.ok()) return outcome;
  std::string message(outcome.status().message());
  for (const fs::path& file : task.files) {
    if (!file.empty()) absl::StrReplaceAll({{file.string(), file.filename().string()}}, &message);
  }
  switch (const absl::StatusCode code = outcome.status().code()) {
    case absl::StatusCode::kDeadlineExceeded:
      return absl::FailedPreconditionError(
          fmt::format("reading it took more than {} (--build-timeout)",
                      absl::FormatDuration(options_.time_limit)));
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kUnknown:  // These are what a system call's errors become.
      return absl::UnavailableError(message);
    default:
      return absl::Status(code, message);
  }
}

absl::Status Worker::ExplainDeath(int status, const std::string& last_words) const {
  if ((WIFEXITED(status) && WEXITSTATUS(status) == kOutOfMemoryExit) ||
      SpeaksOfMemory(last_words)) {
    return absl::FailedPreconditionError(fmt::format(
        "reading it needs more than {} MiB of memory (--build-memory)", options_.memory >> 20));
  }
  if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM)) {
    return absl::UnavailableError("the indexer was killed, perhaps for want of memory");
  }
  return absl::FailedPreconditionError(
      fmt::format("the indexer crashed ({}){}{}",
                  WIFSIGNALED(status) ? sigdescr_np(WTERMSIG(status))
                                      : fmt::format("exit status {}", WEXITSTATUS(status)),
                  last_words.empty() ? "" : ": ", last_words));
}

absl::StatusOr<Worker::Inspection> Worker::Inspect(const fs::path& file) const {
  ASSIGN_OR_RETURN(const std::string outcome, Read({kInspectTask, {file}}));
  const std::vector<std::string> words = absl::StrSplit(outcome, ' ');
  Inspection found;
  if (words.size() != 5 || !absl::SimpleAtoi(words[0], &found.traits.contents) ||
      !absl::SimpleAtoi(words[1], &found.traits.dwarf_sections) ||
      std::max(words[3].size(), words[4].size()) > 2 * kMaxBuildIdBytes) {
    return absl::InvalidArgumentError(fmt::format("{} has a build-id of more than {} bytes",
                                                  file.filename().string(), kMaxBuildIdBytes));
  }
  found.traits.is_split = words[2] == "1";
  found.id = BuildId::FromHex(words[3]).value_or(BuildId());
  found.traits.alt_id = BuildId::FromHex(words[4]).value_or(BuildId());
  return found;
}

absl::StatusOr<bool> Worker::CodeDiffers(const fs::path& a, const fs::path& b) const {
  return IsYes(Read({kCompareTask, {a, b}}));
}

absl::StatusOr<bool> Worker::IsPackageOf(const fs::path& dwp, const fs::path& debug) const {
  return IsYes(Read({kMatchTask, {dwp, debug}}));
}

absl::StatusOr<int> Worker::Rank(const fs::path& file, const fs::path& rival,
                                 const fs::path& debug) const {
  ASSIGN_OR_RETURN(const std::string outcome, Read({kRankTask, {file, rival, debug}}));
  int rank = 0;
  if (absl::SimpleAtoi(outcome, &rank)) return rank;
  return absl::InternalError("the indexer did not rank the files");
}

absl::StatusOr<fs::path> Worker::Index(const BinaryFiles& files, bool is_trusted,
                                       const Progress& progress) const {
  const std::vector<fs::path> paths = {files.executable, files.debug, files.alt, files.dwp};
  RETURN_IF_ERROR(Read({kIndexTask, paths, is_trusted, progress}).status());
  return scratch_ / kWorkerIndexName;
}

absl::StatusOr<fs::path> Worker::Download(const DebuginfodOptions& options, const BuildId& id,
                                          DebuginfodFile kind) const {
  const absl::StatusOr<std::string> path =
      Run({.name = kind == DebuginfodFile::kDebug ? kDownloadDebugTask : kDownloadExecutableTask,
           .files = {id.Hex()},
           .environment = DebuginfodEnvironment(options, scratch_ / "debuginfod")});
  if (!absl::IsDeadlineExceeded(path.status())) return path;
  return absl::UnavailableError("the download from debuginfod took longer than --build-timeout");
}

}  // namespace typesight
