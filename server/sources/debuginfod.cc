#include "server/sources/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"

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

Debuginfod::Debuginfod(const Options& options, ScratchDir cache) : cache_(std::move(cache)) {
  const auto set = [](const char* name, const auto& value) {
    setenv(name, fmt::format("{}", value).c_str(), /*replace=*/1);
  };
  set(DEBUGINFOD_URLS_ENV_VAR, absl::StrJoin(options.urls, " "));
  set(DEBUGINFOD_CACHE_PATH_ENV_VAR, cache_.path().string());
  set(DEBUGINFOD_TIMEOUT_ENV_VAR, options.stall_seconds);
  set(DEBUGINFOD_MAXSIZE_ENV_VAR, options.max_file_bytes);
  set(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, 0);  // The catalog retries, and backs off.
}

absl::Status Debuginfod::Fetch(const BuildId& id, Kind kind,
                               const std::filesystem::path& destination,
                               std::stop_token stop) const {
  const std::unique_ptr<debuginfod_client, void (*)(debuginfod_client*)> client(debuginfod_begin(),
                                                                                debuginfod_end);
  const FileDescriptor trace(memfd_create("debuginfod-trace", MFD_CLOEXEC));
  if (!client || trace.get() < 0) return absl::UnavailableError("cannot start libdebuginfod");
  debuginfod_set_verbose_fd(client.get(), trace.get());
  debuginfod_set_user_data(client.get(), &stop);
  debuginfod_set_progressfn(client.get(), [](debuginfod_client* asker, long, long) {
    return static_cast<int>(
        static_cast<std::stop_token*>(debuginfod_get_user_data(asker))->stop_requested());
  });

  // The library would remember a 503 as a miss, and would keep files that an index makes needless.
  char* path = nullptr;
  const absl::Cleanup forget = [&] {
    free(path);
    std::error_code ignored;
    std::filesystem::remove_all(cache_.path() / id.Hex(), ignored);
  };
  const auto find =
      kind == Kind::kDebugFile ? debuginfod_find_debuginfo : debuginfod_find_executable;
  const int result = find(client.get(), reinterpret_cast<const unsigned char*>(id.bytes().data()),
                          static_cast<int>(id.bytes().size()), &path);
  if (result < 0) return ExplainFailure(-result, ReadTrace(trace));
  close(result);
  return MoveInto(path, destination);
}

}  // namespace typesight
