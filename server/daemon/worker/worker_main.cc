#include "server/daemon/worker/worker_main.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>

#include "absl/strings/escaping.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "core/dwarf/unit_ids.h"
#include "core/elf/file_identity.h"
#include "core/index/indexer.h"
#include "server/daemon/worker/sandbox.h"
#include "server/daemon/worker/worker_protocol.h"
#include "server/service/catalog/index_name.h"
#include "server/sources/debuginfod.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::string> InspectFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const FileIdentity file, Identify(path));
  return fmt::format("{} {} {:d} {} {}", ContentsOf(file), file.dwarf_sections,
                     file.has_dwarf && HasSplitDwarf(path), file.id.Hex(), file.alt_id.Hex());
}

absl::StatusOr<std::string> YesOrNo(const absl::StatusOr<bool>& answer) {
  if (!answer.ok()) return answer.status();
  return *answer ? "1" : "0";
}

// A package is weighed by its units, and a debug file by its kinds of section.
absl::StatusOr<size_t> Weigh(const fs::path& path, const fs::path& debug) {
  ASSIGN_OR_RETURN(const FileIdentity file, Identify(path));
  if (file.is_dwp) return CountPackagedUnits(path, debug);
  return file.dwarf_sections;
}

absl::StatusOr<std::string> RankFiles(const fs::path& file, const fs::path& rival,
                                      const fs::path& debug) {
  ASSIGN_OR_RETURN(const size_t ours, Weigh(file, debug));
  const size_t theirs = Weigh(rival, debug).value_or(0);
  if (ours == theirs) return "0";
  return ours > theirs ? "1" : "-1";
}

absl::StatusOr<std::string> IndexFiles(const BinaryFiles& files, const SandboxRules& rules,
                                       int threads) {
  RETURN_IF_ERROR(CheckSameCode({files.executable, files.debug}));
  const auto report = [](std::string_view phase, double done) {
    WriteAll(STDOUT_FILENO, fmt::format("progress {:.3f} {}\n", done, phase));
  };
  RETURN_IF_ERROR(BuildIndex(files, rules.writable / kWorkerIndexName, {threads, report}));
  return "";
}

absl::StatusOr<std::string> RunTask(std::span<char* const> arguments) {
  if (arguments.size() <= kWorkerFiles) return absl::InternalError("this flag is for the daemon");
  const auto number = [&](WorkerArgument at) { return std::strtoull(arguments[at], nullptr, 10); };
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (std::cmp_not_equal(getppid(), number(kWorkerParent))) {
    return absl::CancelledError("the daemon is gone");
  }

  const std::string_view task = arguments[kWorkerTask];
  if (task == kDownloadDebugTask || task == kDownloadExecutableTask) {
    return FetchFromDebuginfod(
        BuildId::FromHex(arguments[kWorkerFiles]).value_or(BuildId()),
        task == kDownloadDebugTask ? DebuginfodFile::kDebug : DebuginfodFile::kExecutable);
  }

  std::vector<fs::path> files(arguments.begin() + kWorkerFiles, arguments.end());
  SandboxRules rules = {.memory = number(kWorkerMemory),
                        .writable = arguments[kWorkerScratch],
                        .readable = files,
                        .reads_anything = number(kWorkerTrusts) != 0};
  std::erase(rules.readable, fs::path());
  setenv("TMPDIR", rules.writable.c_str(), /*replace=*/1);
  RETURN_IF_ERROR(EnterSandbox(rules));

  files.resize(4);
  if (task == kInspectTask) return InspectFile(files[0]);
  if (task == kCompareTask) return YesOrNo(CodeDiffers(files[0], files[1]));
  if (task == kMatchTask) return YesOrNo(IsPackageOf(files[0], files[1]));
  if (task == kRankTask) return RankFiles(files[0], files[1], files[2]);
  return IndexFiles({files[0], files[1], files[2], files[3], rules.reads_anything}, rules,
                    static_cast<int>(number(kWorkerThreads)));
}

}  // namespace

void WorkerMain(std::span<char* const> arguments) {
  std::set_new_handler([] { _exit(kOutOfMemoryExit); });
  const absl::StatusOr<std::string> result = RunTask(arguments);
  const std::string text = result.ok() ? *result : std::string(result.status().message());
  WriteAll(STDOUT_FILENO, fmt::format("result {} {}\n", result.status().raw_code(),
                                      absl::CEscape(text.substr(0, 2000))));
  _exit(result.ok() ? 0 : 1);
}

}  // namespace typesight
