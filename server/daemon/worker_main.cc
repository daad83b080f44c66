#include "server/daemon/worker_main.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <new>

#include "absl/strings/escaping.h"
#include "core/base/status_macros.h"
#include "core/dwarf/unit_ids.h"
#include "core/elf/binary.h"
#include "core/elf/elf_file.h"
#include "core/elf/file_identity.h"
#include "core/index/indexer.h"
#include "server/daemon/sandbox.h"
#include "server/daemon/worker_protocol.h"
#include "server/files.h"
#include "server/index_name.h"
#include "server/sources/debuginfod.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::string> InspectFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const FileIdentity file, Identify(path));
  const bool is_split =
      file.has_dwarf && !SkeletonUnitIds(path).value_or(std::vector<uint64_t>()).empty();
  return fmt::format("{} {:d} {} {}", ContentsOf(file), is_split, file.id.Hex(), file.alt_id.Hex());
}

absl::StatusOr<std::string> YesOrNo(const absl::StatusOr<bool>& answer) {
  if (!answer.ok()) return answer.status();
  return *answer ? "1" : "0";
}

// Sizes would not do, because compression and dwz shrink a file and lose nothing.
absl::StatusOr<size_t> CountDwarfSections(const fs::path& path) {
  constexpr std::array kKinds = {"info",     "types", "loc",  "loclists", "ranges",
                                 "rnglists", "addr",  "line", "frame"};
  ASSIGN_OR_RETURN(const ElfFile file, ElfFile::Open(path));
  return std::ranges::count_if(kKinds,
                               [&](const char* kind) { return !DebugSection(file, kind).empty(); });
}

absl::StatusOr<size_t> CountUnits(const fs::path& dwp, const fs::path& debug) {
  ASSIGN_OR_RETURN(const std::vector<uint64_t> packaged, PackagedUnitIds(dwp));
  if (debug.empty()) return packaged.size();
  ASSIGN_OR_RETURN(const std::vector<uint64_t> needed, SkeletonUnitIds(debug));
  return std::ranges::count_if(
      needed, [&](uint64_t id) { return std::ranges::binary_search(packaged, id); });
}

absl::StatusOr<std::string> RankFiles(const fs::path& file, const fs::path& rival,
                                      const fs::path& debug) {
  ASSIGN_OR_RETURN(const FileIdentity identity, Identify(file));
  const auto weigh = [&](const fs::path& path) {
    return identity.is_dwp ? CountUnits(path, debug) : CountDwarfSections(path);
  };
  ASSIGN_OR_RETURN(const size_t ours, weigh(file));
  const size_t theirs = weigh(rival).value_or(0);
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
