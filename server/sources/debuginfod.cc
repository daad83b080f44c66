#include "server/sources/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "core/base/file_descriptor.h"

namespace typesight {
namespace {

std::string ReadTrace(const FileDescriptor& trace) {
  std::string text(64 << 10, '\0');
  text.resize(std::max<ssize_t>(0, pread(trace.get(), text.data(), text.size(), 0)));
  return text;
}

// libdebuginfod returns ENOENT for nearly any HTTP error, a 503 too, and only one error for all of
// its servers. Its trace has what each one said. The trace also has URLs, which may hold secrets.
absl::Status ExplainFailure(int cause, std::string_view trace) {
  if (cause == EFBIG) {
    return absl::ResourceExhaustedError("the file on debuginfod exceeds --max-file-size");
  }
  if (cause != ENOENT) {
    return absl::UnavailableError(
        "debuginfod is unreachable: " +
        (cause == ETIME ? "it stalled" : std::generic_category().message(cause)));
  }
  constexpr std::string_view kResponse = "server response ";
  constexpr std::string_view kHttpError = "returned error: ";
  size_t at = trace.find(kResponse);
  if (at == std::string_view::npos) return absl::UnavailableError("debuginfod did not answer");
  while (at != std::string_view::npos) {
    const size_t next = trace.find(kResponse, at + 1);
    const std::string_view response = trace.substr(at, next - at);
    const size_t error = response.find(kHttpError);
    if (error == std::string_view::npos) {
      return absl::UnavailableError(
          fmt::format("debuginfod is unreachable: {}",
                      response.substr(kResponse.size(), response.find('\n') - kResponse.size())));
    }
    const std::string_view code = response.substr(error + kHttpError.size(), 3);
    if (code != "404") return absl::UnavailableError(fmt::format("debuginfod says HTTP {}", code));
    at = next;
  }
  return absl::NotFoundError("no debuginfod server has the file");
}

}  // namespace

std::vector<std::string> DebuginfodEnvironment(const DebuginfodOptions& options,
                                               const std::filesystem::path& folder) {
  std::vector<std::string> environment = {
      fmt::format(DEBUGINFOD_URLS_ENV_VAR "={}", fmt::join(options.urls, " ")),
      fmt::format(DEBUGINFOD_CACHE_PATH_ENV_VAR "={}", folder.string()),
      fmt::format(DEBUGINFOD_TIMEOUT_ENV_VAR "={}", options.stall_seconds),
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

absl::StatusOr<std::string> FetchFromDebuginfod(const BuildId& id, DebuginfodFile kind) {
  const std::unique_ptr<debuginfod_client, void (*)(debuginfod_client*)> client(debuginfod_begin(),
                                                                                debuginfod_end);
  const FileDescriptor trace(memfd_create("debuginfod-trace", MFD_CLOEXEC));
  if (!client || trace.get() < 0) return absl::UnavailableError("cannot start libdebuginfod");
  debuginfod_set_verbose_fd(client.get(), trace.get());

  const auto find =
      kind == DebuginfodFile::kDebug ? debuginfod_find_debuginfo : debuginfod_find_executable;
  char* path = nullptr;
  const FileDescriptor file(find(client.get(),
                                 reinterpret_cast<const unsigned char*>(id.bytes().data()),
                                 static_cast<int>(id.bytes().size()), &path));
  const std::unique_ptr<char, void (*)(void*)> owned_path(path, free);
  if (file.get() < 0) return ExplainFailure(-file.get(), ReadTrace(trace));
  return path;
}

}  // namespace typesight
