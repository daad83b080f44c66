#include "core/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "core/base/file_descriptor.h"

namespace typesight {
namespace {

// The library brings thirty others, which would slow every start. So it is loaded on first use.
template <typename Function>
Function* DebuginfodFunction(const char* name) {
  static void* const library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
}

#define TYPESIGHT_DEBUGINFOD(name) DebuginfodFunction<decltype(name)>(#name)

int ReportDownload(debuginfod_client* client, long done, long total) {
  const auto& progress = *static_cast<std::function<void(double)>*>(
      TYPESIGHT_DEBUGINFOD(debuginfod_get_user_data)(client));
  progress(total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 0);
  return 0;
}

std::string ReadTrace(const FileDescriptor& trace) {
  std::string text(64 << 10, '\0');
  text.resize(std::max<ssize_t>(0, pread(trace.get(), text.data(), text.size(), 0)));
  return text;
}

// libdebuginfod returns ENOENT for nearly any HTTP error, a 503 too, and only one error for all of
// its servers. Its trace has what each one said. The trace also has URLs, which may hold secrets.
absl::Status ExplainFailure(int cause, std::string_view trace) {
  if (cause == EFBIG) {
    return absl::ResourceExhaustedError("the file on debuginfod is larger than the limit");
  }
  if (cause != ENOENT) {
    return absl::UnavailableError(
        "debuginfod is unreachable: " +
        (cause == ETIME ? "it stalled" : std::generic_category().message(cause)));
  }
  // For some minutes it repeats its last failure from its cache, and asks no server.
  if (trace.find("init server") == std::string_view::npos) {
    return absl::NotFoundError("debuginfod did not send the file when it was last asked");
  }
  constexpr std::string_view kResponse = "server response ";
  constexpr std::string_view kHttpError = "returned error: ";
  size_t at = trace.find(kResponse);
  if (at == std::string_view::npos) return absl::UnavailableError("debuginfod did not answer");
  while (at != std::string_view::npos) {
    const size_t next = trace.find(kResponse, at + 1);
    const std::string_view response = trace.substr(at, next - at);
    const size_t error = response.find(kHttpError);
    at = next;
    if (response.find("file:// file") != std::string_view::npos) continue;  // A mirror lacks it.
    if (error == std::string_view::npos) {
      return absl::UnavailableError(
          fmt::format("debuginfod is unreachable: {}",
                      response.substr(kResponse.size(), response.find('\n') - kResponse.size())));
    }
    const std::string_view code = response.substr(error + kHttpError.size(), 3);
    if (code != "404") return absl::UnavailableError(fmt::format("debuginfod says HTTP {}", code));
  }
  return absl::NotFoundError("no debuginfod server has the file");
}

}  // namespace

bool HasDebuginfodServers() {
  const char* urls = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  return urls != nullptr && *urls != '\0';
}

absl::StatusOr<std::filesystem::path> FetchFromDebuginfod(const BuildId& id, DebuginfodFile kind,
                                                          std::function<void(double)> progress) {
  const auto find = kind == DebuginfodFile::kDebug
                        ? TYPESIGHT_DEBUGINFOD(debuginfod_find_debuginfo)
                        : TYPESIGHT_DEBUGINFOD(debuginfod_find_executable);
  if (find == nullptr) return absl::UnavailableError("cannot load " DEBUGINFOD_SONAME);
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(
      TYPESIGHT_DEBUGINFOD(debuginfod_begin)(), TYPESIGHT_DEBUGINFOD(debuginfod_end));
  const FileDescriptor trace(memfd_create("debuginfod-trace", MFD_CLOEXEC));
  if (!client || trace.get() < 0) return absl::UnavailableError("cannot start libdebuginfod");
  TYPESIGHT_DEBUGINFOD(debuginfod_set_verbose_fd)(client.get(), trace.get());
  if (progress) {
    TYPESIGHT_DEBUGINFOD(debuginfod_set_user_data)(client.get(), &progress);
    TYPESIGHT_DEBUGINFOD(debuginfod_set_progressfn)(client.get(), ReportDownload);
  }

  char* path = nullptr;
  const FileDescriptor file(find(client.get(),
                                 reinterpret_cast<const unsigned char*>(id.bytes().data()),
                                 static_cast<int>(id.bytes().size()), &path));
  const std::unique_ptr<char, decltype(&std::free)> owned_path(path, std::free);
  if (file.get() < 0) return ExplainFailure(-file.get(), ReadTrace(trace));
  return path;
}

}  // namespace typesight
