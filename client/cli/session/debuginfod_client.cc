#include "client/cli/session/debuginfod_client.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <memory>

#include "client/cli/session/terminal.h"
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

int ShowDownload(debuginfod_client* /*client*/, long done, long total) {
  ShowProgress("fetching from debuginfod", Fraction(done, total));
  return 0;
}

absl::StatusOr<std::filesystem::path> FetchWith(decltype(debuginfod_find_debuginfo)* find,
                                                const BuildId& id) {
  if (find == nullptr) return absl::UnavailableError("cannot load " DEBUGINFOD_SONAME);
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(
      TYPESIGHT_DEBUGINFOD(debuginfod_begin)(), TYPESIGHT_DEBUGINFOD(debuginfod_end));
  if (!client) return absl::UnavailableError("cannot start libdebuginfod");
  if (CanShowProgress()) {
    TYPESIGHT_DEBUGINFOD(debuginfod_set_progressfn)(client.get(), ShowDownload);
  }

  char* found = nullptr;
  const FileDescriptor file(find(client.get(),
                                 reinterpret_cast<const unsigned char*>(id.bytes().data()),
                                 id.bytes().size(), &found));
  const std::unique_ptr<char, decltype(&std::free)> path(found, std::free);
  ClearProgress();
  if (file.get() < 0) return absl::NotFoundError(std::generic_category().message(-file.get()));
  return path.get();
}

}  // namespace

bool HasDebuginfodServers() {
  const char* urls = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  return urls != nullptr && *urls != '\0';
}

absl::StatusOr<std::filesystem::path> FetchExecutable(const BuildId& id) {
  return FetchWith(TYPESIGHT_DEBUGINFOD(debuginfod_find_executable), id);
}

absl::StatusOr<std::filesystem::path> FetchDebugFile(const BuildId& id) {
  return FetchWith(TYPESIGHT_DEBUGINFOD(debuginfod_find_debuginfo), id);
}

}  // namespace typesight
