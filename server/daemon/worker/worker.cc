#include "server/daemon/worker/worker.h"

#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/base/status_macros.h"
#include "proto/limits.h"
#include "server/daemon/worker/child_process.h"
#include "server/daemon/worker/worker.pb.h"
#include "server/daemon/worker/worker_main.h"
#include "server/daemon/worker/worker_protocol.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// What a child has written so far. It has read untrusted files, so it is not trusted either.
struct Transcript {
  void Add(std::string_view line, const std::function<void(const worker::Report&)>& listener) {
    constexpr size_t kLongestLastWords = 300;
    worker::Report report;
    if (!ParseLine(line, report)) {
      last_words = line.substr(0, kLongestLastWords);
    } else if (report.has_result()) {
      result = report.result();
    } else if (listener) {
      listener(report);
    }
  }

  std::optional<worker::Result> result;
  std::string last_words;
};

// How a C library and a mapping each say it.
bool SpeaksOfMemory(const std::string& text) {
  return absl::StrContains(text, "out of memory") || absl::StrContains(text, std::strerror(ENOMEM));
}

bool SpeaksOfThreads(const std::string& text) {
  return absl::StrContains(text, std::strerror(EAGAIN));
}

worker::Task::Files FilesMessage(std::span<const fs::path> files) {
  worker::Task::Files message;
  for (const fs::path& file : files) message.add_paths(file);
  return message;
}

// For a process that fetches into `folder`, as NAME=VALUE.
std::vector<std::string> DebuginfodEnvironment(const DebuginfodOptions& options,
                                               const std::filesystem::path& folder) {
  std::vector<std::string> environment = {
      fmt::format(DEBUGINFOD_URLS_ENV_VAR "={}", fmt::join(options.urls, " ")),
      fmt::format(DEBUGINFOD_CACHE_PATH_ENV_VAR "={}", folder.string()),
      DEBUGINFOD_TIMEOUT_ENV_VAR "=0",  // The child tells a stalled server from a slow one.
      fmt::format(DEBUGINFOD_MAXSIZE_ENV_VAR "={}", options.max_file_bytes),
      DEBUGINFOD_RETRY_LIMIT_ENV_VAR "=0",  // The catalog retries, and backs off.
  };
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string variable = *next;
    const std::string name = absl::AsciiStrToUpper(variable.substr(0, variable.find('=')));
    if (name.ends_with("_PROXY") || name == DEBUGINFOD_HEADERS_FILE_ENV_VAR) {
      environment.push_back(variable);
    }
  }
  return environment;
}

}  // namespace

absl::StatusOr<worker::Result> Worker::Run(worker::Task task, const Listener& listener,
                                           std::vector<std::string> environment) const {
  task.set_parent(getpid());
  task.set_memory(options_.memory);
  task.set_scratch(scratch_);
  Transcript transcript;
  const ChildCommand command = {
      .program = options_.program,
      .arguments = {"typesightd", std::string(kWorkerFlag), ToLine(task)},
      .environment = std::move(environment),
      .time_limit = options_.time_limit,
      .stop = stop_,
      .on_line = [&](std::string_view line) { transcript.Add(line, listener); },
  };
  ASSIGN_OR_RETURN(const int ending, RunChild(command));
  if (!transcript.result) return ExplainDeath(ending, transcript.last_words);
  const worker::Result& result = *transcript.result;
  if (result.code() == 0) return result;
  if (SpeaksOfMemory(result.message()) || SpeaksOfThreads(result.message())) {
    return ExplainDeath(ending, result.message());
  }
  // Only a limit of ours is OUT_OF_RANGE. From the child, it is what a system call's error became.
  const auto code = static_cast<absl::StatusCode>(result.code());
  return absl::Status(code == absl::StatusCode::kOutOfRange ? absl::StatusCode::kUnknown : code,
                      result.message());
}

// Runs a task on binaries, and tells their faults from the machine's.
absl::StatusOr<worker::Result> Worker::Read(const worker::Task& task,
                                            std::span<const fs::path> files,
                                            const Listener& listener) const {
  absl::StatusOr<worker::Result> outcome = Run(task, listener, {});
  if (outcome.ok()) return outcome;
  std::string message(outcome.status().message());
  for (const fs::path& file : files) {
    if (!file.empty()) absl::StrReplaceAll({{file.string(), file.filename().string()}}, &message);
  }
  switch (const absl::StatusCode code = outcome.status().code()) {
    case absl::StatusCode::kDeadlineExceeded:
      return absl::Status(task.has_index() ? code : absl::StatusCode::kUnavailable,
                          fmt::format("reading it took more than {} (--build-timeout)",
                                      absl::FormatDuration(options_.time_limit)));
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnknown:  // These are what a system call's errors become.
      return absl::UnavailableError(message);
    default:
      return absl::Status(code, message);
  }
}

absl::Status Worker::ExplainDeath(int status, const std::string& last_words) const {
  if ((WIFEXITED(status) && WEXITSTATUS(status) == kOutOfMemoryExit) ||
      SpeaksOfMemory(last_words)) {
    return absl::OutOfRangeError(fmt::format(
        "reading it needs more than {} MiB of memory (--build-memory)", options_.memory >> 20));
  }
  if (SpeaksOfThreads(last_words)) {
    return absl::UnavailableError(
        "the indexer cannot start a thread: the machine has too many, or --build-memory is too "
        "low");
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS) {
    return absl::UnavailableError("a file was cut, or its disk failed, while it was read");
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

absl::StatusOr<Worker::Inspection> Worker::Inspect(const fs::path& file,
                                                   const fs::path& debug) const {
  worker::Task task;
  task.mutable_inspect()->set_file(file);
  task.mutable_inspect()->set_debug(debug);
  ASSIGN_OR_RETURN(const worker::Result result, Read(task, std::array{file, debug}));
  const worker::Inspection& found = result.inspection();
  return Inspection{
      .id = BuildId::FromBytes(found.build_id().substr(0, kMaxBuildIdBytes)),
      .traits = {.contents = found.contents(),
                 .dwarf_sections = found.dwarf_sections(),
                 .packaged_units = found.packaged_units(),
                 .is_split = found.is_split(),
                 .alt_id = BuildId::FromBytes(found.alt_id().substr(0, kMaxBuildIdBytes))}};
}

absl::Status Worker::Identify(std::span<const fs::path> files,
                              const std::function<void(absl::StatusOr<FileIdentity>)>& take) const {
  worker::Task task;
  *task.mutable_identify() = FilesMessage(files);
  const auto pass_on = [&](const worker::Report& report) {
    if (report.has_identity()) take(FromMessage(report.identity()));
  };
  return Read(task, {}, pass_on).status();
}

absl::Status Worker::CheckSameCode(std::span<const fs::path> files) const {
  worker::Task task;
  *task.mutable_check_same_code() = FilesMessage(files);
  return Read(task, {}).status();
}

absl::StatusOr<bool> Worker::CodeDiffers(const fs::path& a, const fs::path& b) const {
  worker::Task task;
  task.mutable_compare_code()->set_first(a);
  task.mutable_compare_code()->set_second(b);
  ASSIGN_OR_RETURN(const worker::Result result, Read(task, std::array{a, b}));
  return result.code_differs();
}

absl::StatusOr<fs::path> Worker::Index(const BinaryFiles& files, bool is_trusted,
                                       const Progress& progress) const {
  worker::Task task;
  worker::Task::Index& index = *task.mutable_index();
  index.set_executable(files.executable);
  index.set_debug(files.debug);
  index.set_symbols(files.symbols);
  index.set_alt(files.alt);
  index.set_dwp(files.dwp);
  index.set_is_trusted(is_trusted);
  index.set_threads(options_.threads);
  const auto pass_on = [&](const worker::Report& report) {
    constexpr size_t kLongestPhase = 100;
    if (!report.has_progress() || !progress) return;
    progress(report.progress().phase().substr(0, kLongestPhase), report.progress().done());
  };
  RETURN_IF_ERROR(Read(task, files.all(), pass_on).status());
  return scratch_ / kWorkerIndexName;
}

absl::StatusOr<fs::path> Worker::Download(const DebuginfodOptions& options, const BuildId& id,
                                          DebuginfodFile kind) const {
  worker::Task task;
  task.mutable_download()->set_build_id(id.bytes());
  task.mutable_download()->set_is_executable(kind == DebuginfodFile::kExecutable);
  task.mutable_download()->set_stall_seconds(options.stall_seconds);
  const absl::StatusOr<worker::Result> result =
      Run(task, {}, DebuginfodEnvironment(options, scratch_ / "debuginfod"));
  if (result.ok()) return result->downloaded();
  if (absl::IsResourceExhausted(result.status())) {
    return absl::ResourceExhaustedError("the file on debuginfod exceeds --max-file-size");
  }
  if (!absl::IsDeadlineExceeded(result.status())) return result.status();
  return absl::UnavailableError("the download from debuginfod took longer than --build-timeout");
}

}  // namespace typesight
