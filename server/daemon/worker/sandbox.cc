#include "server/daemon/worker/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <memory>

#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "server/daemon/config/machine.h"

namespace typesight {
namespace {

absl::Status SandboxError(std::string_view step, int cause = errno) {
  return FileError("set up the indexer's", step, {cause, std::generic_category()});
}

absl::Status LimitResources(uint64_t memory) {
  // This counts the heap and anonymous mappings, but not the files that are being read.
  const rlimit data = {memory, memory};
  const rlimit nothing = {0, 0};
  if ((kCanMeasureMemory && setrlimit(RLIMIT_DATA, &data) != 0 && errno != EPERM) ||
      setrlimit(RLIMIT_CORE, &nothing) != 0) {
    return SandboxError("resource limits");
  }
  return absl::OkStatus();
}

long LandlockVersion() {
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

absl::Status ConfineFiles(const SandboxRules& rules) {
  // Unless truncation is handled too, open(O_RDONLY | O_TRUNC) empties any file that can be read.
  // It came with version 3, in Linux 6.2, and Debian 12's headers do not have it.
  constexpr uint64_t kTruncate = uint64_t{1} << 14;
  const uint64_t all_rights =
      ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1) | (LandlockVersion() >= 3 ? kTruncate : 0);
  const landlock_ruleset_attr handled = {.handled_access_fs = all_rights};
  const FileDescriptor ruleset(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0)));
  const auto allow = [&](const std::filesystem::path& path, uint64_t rights) -> absl::Status {
    ASSIGN_OR_RETURN(const FileDescriptor file, OpenFile(path, O_PATH));
    const landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = file.get()};
    return syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0
               ? absl::OkStatus()
               : SandboxError("file rules");
  };
  if (!rules.writable.empty()) {
    RETURN_IF_ERROR(allow(rules.writable, all_rights & ~LANDLOCK_ACCESS_FS_EXECUTE));
  }
  for (const std::filesystem::path& path : rules.readable) {
    RETURN_IF_ERROR(allow(path, LANDLOCK_ACCESS_FS_READ_FILE));
  }
  if (rules.reads_anything) {
    RETURN_IF_ERROR(allow("/", LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR));
  }
  return syscall(SYS_landlock_restrict_self, ruleset.get(), 0) == 0 ? absl::OkStatus()
                                                                    : SandboxError("file rules");
}

absl::Status FilterSystemCalls() {
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                seccomp_release);
  const auto deny = [&](const char* call, auto... conditions) {
    return seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(call),
                            sizeof...(conditions), conditions...);
  };
  for (const char* call :
       {// The network. io_uring could make a socket too.
        "socket", "socketpair", "connect", "bind", "io_uring_setup",
        // Other processes and programs.
        "execve", "execveat", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_open",
        "kill", "tkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo",
        // Changes to files that Landlock's first version does not govern.
        "truncate", "openat2", "chmod", "fchmodat", "fchownat", "chown", "lchown",
        // Keys, and ways out.
        "keyctl", "add_key", "request_key", "unshare", "setns", "mount", "bpf", "setrlimit",
        "open_by_handle_at"}) {
    if (const int result = deny(call); result != 0) return SandboxError(call, -result);
  }
  int result = deny("tgkill", scmp_arg_cmp{0, SCMP_CMP_NE, static_cast<scmp_datum_t>(getpid())});
  if (result == 0) result = deny("prlimit64", scmp_arg_cmp{2, SCMP_CMP_NE, 0});
  // What older kernels' Landlock lets through.
  for (const auto& [call, flags] : {std::pair("open", 1U), std::pair("openat", 2U)}) {
    const scmp_arg_cmp empties = {flags, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_TRUNC,
                                  O_RDONLY | O_TRUNC};
    if (result == 0) result = deny(call, empties);
  }
  if (result == 0) result = seccomp_load(filter.get());
  return result == 0 ? absl::OkStatus() : SandboxError("seccomp filter", -result);
}

}  // namespace

bool CanConfineFiles() { return LandlockVersion() > 0; }

void GiveWayToQueries(bool is_brief) {
  const int niceness = is_brief ? 3 : 15;
  setpriority(PRIO_PROCESS, 0, niceness);
  // Linux may share the CPU between sessions first, and this process leads one of its own.
  if (getsid(0) == getpid()) std::ofstream("/proc/self/autogroup") << niceness;
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

absl::Status EnterSandbox(const SandboxRules& rules) {
  RETURN_IF_ERROR(LimitResources(rules.memory));
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return SandboxError("privileges");
  if (CanConfineFiles()) RETURN_IF_ERROR(ConfineFiles(rules));
  return FilterSystemCalls();
}

}  // namespace typesight
