#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"
#include "core/elf/debuginfod.h"
#include "server/sources/inputs.h"

namespace typesight {

namespace worker {
class Report;
class Result;
class Task;
}  // namespace worker

struct DebuginfodOptions {
  std::vector<std::string> urls;
  int stall_seconds = 30;
  uint64_t max_file_bytes = 0;
};

struct WorkerOptions {
  // The running program, even after an upgrade has replaced its file.
  std::string program = "/proc/self/exe";
  int threads = 1;
  uint64_t memory = uint64_t{1} << 30;
  absl::Duration time_limit = absl::Minutes(30);
};

// Reads binaries in sandboxed child processes, one for each call, so that a crash, a hang or a lack
// of memory is only that call's error. Paths in errors are cut down to file names.
//
// Running out of time is DEADLINE_EXCEEDED for Index, and out of `memory` is OUT_OF_RANGE. What is
// the machine's fault, or may be, is UNAVAILABLE.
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

  // Of a dwp's units, only those of `debug` count, unless that is empty.
  absl::StatusOr<Inspection> Inspect(const std::filesystem::path& file,
                                     const std::filesystem::path& debug = {}) const;

  // These two are for the operator's own files, and can read any. Until it fails, Identify passes
  // on a result for each file in order.
  absl::Status Identify(std::span<const std::filesystem::path> files,
                        const std::function<void(absl::StatusOr<FileIdentity>)>& take) const;
  absl::Status CheckSameCode(std::span<const std::filesystem::path> files) const;

  absl::StatusOr<bool> CodeDiffers(const std::filesystem::path& a,
                                   const std::filesystem::path& b) const;

  // Returns the index, in the scratch folder. Unless `is_trusted`, no other file can be read,
  // whatever paths these name.
  absl::StatusOr<std::filesystem::path> Index(const BinaryFiles& files, bool is_trusted,
                                              const Progress& progress) const;

  // Returns the file, in the scratch folder. Only this child has the network, and it reads no
  // binary.
  absl::StatusOr<std::filesystem::path> Download(const DebuginfodOptions& options,
                                                 const BuildId& id, DebuginfodFile kind) const;

 private:
  using Listener = std::function<void(const worker::Report&)>;

  absl::StatusOr<worker::Result> Run(worker::Task task, const Listener& listener,
                                     std::vector<std::string> environment) const;
  absl::StatusOr<worker::Result> Read(const worker::Task& task,
                                      std::span<const std::filesystem::path> files,
                                      const Listener& listener = {}) const;
  absl::Status ExplainDeath(int status, const std::string& last_words) const;

  const WorkerOptions options_;
  const std::filesystem::path scratch_;
  const std::stop_token stop_;
};

}  // namespace typesight
