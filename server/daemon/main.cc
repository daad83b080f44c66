#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "absl/synchronization/mutex.h"
#include "core/base/mapping.h"
#include "server/daemon/config/machine.h"
#include "server/daemon/daemon.h"
#include "server/daemon/monitoring/log.h"
#include "server/daemon/worker/worker_main.h"

namespace {

void PrepareProcess() {
  // A closed socket or a full quota is an error of one call.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // So is an index that is cut while it is read.
  typesight::Mapping::SurviveLostPages();
  // Keeps keys and tokens from the indexers, which run as the same user, and out of core dumps.
  prctl(PR_SET_DUMPABLE, 0);
  // Debian builds Abseil to track the order of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Otherwise the memory of each large reply goes back to the kernel and is faulted in again.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // Each arena may keep that much for good, and by default there are eight for each core.
  mallopt(M_ARENA_MAX, 2 * typesight::Machine::This().cores);
  // Each profiler has a connection.
  if (rlimit files = {}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc == 3 && argv[1] == typesight::kWorkerFlag) typesight::WorkerMain(argv[2]);
  const std::variant<typesight::Config, int> read = typesight::ReadConfig(argc, argv);
  const auto* config = std::get_if<typesight::Config>(&read);
  if (config == nullptr) return std::get<int>(read);

  PrepareProcess();
  typesight::StartLogging(config->log_format, config->log_level);
  const absl::Status error = typesight::RunDaemon(*config);
  spdlog::default_logger()->flush();
  if (!error.ok()) {
    spdlog::error("{}", std::string(error.message()));
    return 1;
  }
  spdlog::info("stopped");
  return 0;
}
