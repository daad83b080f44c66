#include "server/daemon/worker/worker_main.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>
#include <thread>

#include "absl/time/clock.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "core/dwarf/unit_ids.h"
#include "core/elf/debuginfod.h"
#include "core/elf/file_choice.h"
#include "core/elf/file_identity.h"
#include "core/index/indexer.h"
#include "proto/limits.h"
#include "server/daemon/worker/sandbox.h"
#include "server/daemon/worker/worker.pb.h"
#include "server/daemon/worker/worker_protocol.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

void Send(const worker::Report& report) { WriteAll(STDOUT_FILENO, ToLine(report) + "\n"); }

[[noreturn]] void Conclude(const absl::Status& status, worker::Result result = {}) {
  constexpr size_t kLongestMessage = 2000;
  result.set_code(status.raw_code());
  result.set_message(std::string(status.message().substr(0, kLongestMessage)));
  worker::Report report;
  *report.mutable_result() = std::move(result);
  Send(report);
  _exit(status.ok() ? 0 : 1);
}

// 0 for anything but a file.
uint64_t SizeOf(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

// Leaves this process able to read `inputs`, and to write in the task's scratch folder.
absl::Status Confine(const worker::Task& task, std::vector<fs::path> inputs,
                     bool reads_anything = false) {
  std::erase(inputs, fs::path());
  constexpr uint64_t kBytesOfBriefWork = 8 << 20;  // Indexed in about a second.
  uint64_t bytes = 0;
  for (const fs::path& input : inputs) bytes += SizeOf(input);
  GiveWayToQueries(bytes < kBytesOfBriefWork);
  setenv("TMPDIR", task.scratch().c_str(), /*replace=*/1);
  return EnterSandbox({.memory = task.memory(),
                       .writable = task.scratch(),
                       .readable = std::move(inputs),
                       .reads_anything = reads_anything});
}

absl::Status RunIndex(const worker::Task& task) {
  const worker::Task::Index& index = task.index();
  const BinaryFiles files = {index.executable(), index.debug(), index.symbols(),
                             index.alt(),        index.dwp(),   index.is_trusted()};
  const std::array inputs = files.all();
  RETURN_IF_ERROR(Confine(task, {inputs.begin(), inputs.end()}, index.is_trusted()));
  RETURN_IF_ERROR(CheckSameCode({files.executable, files.debug}));
  const auto progress = [](std::string_view phase, double done) {
    worker::Report report;
    report.mutable_progress()->set_phase(std::string(phase));
    report.mutable_progress()->set_done(done);
    Send(report);
  };
  return BuildIndex(files, fs::path(task.scratch()) / kWorkerIndexName,
                    {index.threads(), progress});
}

absl::Status RunInspect(const worker::Task& task, worker::Inspection& found) {
  const fs::path path = task.inspect().file();
  RETURN_IF_ERROR(Confine(task, {path, task.inspect().debug()}));
  ASSIGN_OR_RETURN(const FileIdentity file, Identify(path));
  if (std::max(file.id.bytes().size(), file.alt_id.bytes().size()) > kMaxBuildIdBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{} has a build-id of more than {} bytes", path.native(), kMaxBuildIdBytes));
  }
  const FileTraits traits = TraitsOf(file);
  found.set_build_id(file.id.bytes());
  found.set_contents(traits.contents);
  found.set_dwarf_sections(traits.dwarf_sections);
  found.set_is_split(file.has_dwarf && HasSplitDwarf(path));
  found.set_alt_id(traits.alt_id.bytes());
  if (!file.is_dwp) return absl::OkStatus();
  ASSIGN_OR_RETURN(const size_t units, CountPackagedUnits(path, task.inspect().debug()));
  found.set_packaged_units(units);
  return absl::OkStatus();
}

absl::Status RunCompareCode(const worker::Task& task, worker::Result& result) {
  const worker::Task::CompareCode& files = task.compare_code();
  RETURN_IF_ERROR(Confine(task, {files.first(), files.second()}));
  ASSIGN_OR_RETURN(const bool differs, CodeDiffers(files.first(), files.second()));
  result.set_code_differs(differs);
  return absl::OkStatus();
}

absl::Status RunIdentify(const worker::Task& task) {
  RETURN_IF_ERROR(Confine(task, {}, /*reads_anything=*/true));
  for (const std::string& path : task.identify().paths()) {
    worker::Report report;
    *report.mutable_identity() = ToMessage(Identify(path));
    Send(report);
  }
  return absl::OkStatus();
}

absl::Status RunCheckSameCode(const worker::Task& task) {
  RETURN_IF_ERROR(Confine(task, {}, /*reads_anything=*/true));
  const auto& paths = task.check_same_code().paths();
  return CheckSameCode({paths.begin(), paths.end()});
}

uint64_t BytesUnder(const fs::path& folder) {
  uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator next(folder, error), end; next != end;
       next.increment(error)) {
    bytes += SizeOf(*next);
  }
  return bytes;
}

// Ends the process once the folder has stopped growing.
void WatchDownload(const fs::path& folder, absl::Duration stall) {
  constexpr uint64_t kBytesOfSettings = 64;  // The library writes those before it asks.
  // Counting naps instead of time leaves out the time for which a busy machine did not run us.
  constexpr int kNaps = 20;
  uint64_t bytes = BytesUnder(folder) + kBytesOfSettings;
  for (int quiet = 0; quiet < kNaps;) {
    absl::SleepFor(stall / kNaps);
    const uint64_t before = std::exchange(bytes, std::max(bytes, BytesUnder(folder)));
    quiet = bytes > before ? 0 : quiet + 1;
  }
  Conclude(absl::UnavailableError("debuginfod is unreachable: it stalled"));
}

absl::Status RunDownload(const worker::Task& task, worker::Result& result) {
  GiveWayToQueries(/*is_brief=*/false);
  const worker::Task::Download& wanted = task.download();
  dlopen(DEBUGINFOD_SONAME, RTLD_NOW);  // That is slow, and no fault of the server's.
  // libdebuginfod's own timeout would also end a download that is slow but steady.
  std::thread(WatchDownload, task.scratch(), absl::Seconds(wanted.stall_seconds())).detach();
  const DebuginfodFile kind =
      wanted.is_executable() ? DebuginfodFile::kExecutable : DebuginfodFile::kDebug;
  ASSIGN_OR_RETURN(const fs::path path,
                   FetchFromDebuginfod(BuildId::FromBytes(wanted.build_id()), kind));
  result.set_downloaded(path);
  return absl::OkStatus();
}

absl::Status RunTask(std::string_view line, worker::Result& result) {
  worker::Task task;
  if (!ParseLine(line, task)) task.Clear();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != task.parent()) return absl::CancelledError("no daemon waits for this task");
  switch (task.kind_case()) {
    case worker::Task::kIndex:
      return RunIndex(task);
    case worker::Task::kInspect:
      return RunInspect(task, *result.mutable_inspection());
    case worker::Task::kIdentify:
      return RunIdentify(task);
    case worker::Task::kCheckSameCode:
      return RunCheckSameCode(task);
    case worker::Task::kCompareCode:
      return RunCompareCode(task, result);
    default:
      return RunDownload(task, result);
  }
}

}  // namespace

void WorkerMain(std::string_view task) {
  std::set_new_handler([] { _exit(kOutOfMemoryExit); });
  worker::Result result;
  const absl::Status status = RunTask(task, result);
  Conclude(status, std::move(result));
}

}  // namespace typesight
