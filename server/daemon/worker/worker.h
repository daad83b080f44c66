#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"
#include "server/sources/debuginfod.h"
#include "server/sources/inputs.h"

namespace typesight {

struct WorkerOptions {
  // The running program, even after an upgrade has replaced its file.
  std::string program = "/proc/self/exe";
  int threads = 1;
  uint64_t memory = uint64_t{1} << 30;
  absl::Duration time_limit = absl::Minutes(30);
};

// Reads binaries in sandboxed child processes, one for each call, so that a crash, a hang or a lack
// of memory is only that call's error. Paths in errors are cut down to file names.
class Worker {
 public:
  struct Inspection {
    BuildId id;
    FileTraits traits;
  };
  using Progress = std::function<void(std::string_view phase, double done)>;

  // The children can write only to `scratch`, and are killed on `stop`.
  Worker(WorkerOptions options, std::filesystem::path scratch, std::stop_token stop = {})
      : options_(std::move(options)), scratch_(std::move(scratch)), stop_(std::move(stop)) {}

  absl::StatusOr<Inspection> Inspect(const std::filesystem::path& file) const;

  absl::StatusOr<bool> CodeDiffers(const std::filesystem::path& a,
                                   const std::filesystem::path& b) const;

  // Whether `dwp` holds any of the split units of `debug`.
  absl::StatusOr<bool> IsPackageOf(const std::filesystem::path& dwp,
                                   const std::filesystem::path& debug) const;

  // Whether `file` holds less than `rival` (-1), as much (0) or more (1). Both are debug files of
  // one build, or else packages. Of those, only the units of `debug` count, unless it is empty.
  absl::StatusOr<int> Rank(const std::filesystem::path& file, const std::filesystem::path& rival,
                           const std::filesystem::path& debug) const;

  // Returns the index, in the scratch folder. Unless `is_trusted`, no other file can be read,
  // whatever paths these name.
  absl::StatusOr<std::filesystem::path> Index(const BinaryFiles& files, bool is_trusted,
                                              const Progress& progress) const;

  // Returns the file, in the scratch folder. Only this child has the network, and it reads no
  // binary.
  absl::StatusOr<std::filesystem::path> Download(const DebuginfodOptions& options,
                                                 const BuildId& id, DebuginfodFile kind) const;

 private:
  struct Task {
    std::string_view name;
    std::vector<std::filesystem::path> files;
    bool is_trusted = false;
    Progress progress;
    std::vector<std::string> environment;
  };

  absl::StatusOr<std::string> Run(const Task& task) const;
  absl::StatusOr<std::string> Read(const Task& task) const;
  absl::Status ExplainDeath(int status, const std::string& last_words) const;

  const WorkerOptions options_;
  const std::filesystem::path scratch_;
  const std::stop_token stop_;
};

}  // namespace typesight
