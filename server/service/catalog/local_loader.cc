#include "server/service/catalog/local_loader.h"

#include <fmt/format.h>

#include "core/base/guarded.h"
#include "core/base/hash.h"
#include "core/base/parallel.h"
#include "core/base/status_macros.h"
#include "core/index/indexer.h"

namespace typesight {
namespace {

absl::StatusOr<IndexName> NameOfLocalIndex(const BinaryFiles& files) {
  ASSIGN_OR_RETURN(const std::string key, IndexKey(files));
  IndexName name = {.inputs = HashText(key)};
  for (const std::filesystem::path& path : files.all()) {
    if (path.empty()) continue;
    ASSIGN_OR_RETURN(const FileIdentity file, Identify(path));
    name.contents |=
        TraitsOf(file).contents | (file.has_dwarf && file.alt_id.empty() ? kHasAlt : 0);
  }
  return name;
}

}  // namespace

bool LocalLoader::Register(const BuildId& id, const BinaryFiles& files) {
  const std::lock_guard lock(mutex_);
  return std::exchange(registered_[id], files) != files;
}

std::optional<BinaryFiles> LocalLoader::FilesOf(const BuildId& id) {
  const std::lock_guard lock(mutex_);
  const auto found = registered_.find(id);
  if (found == registered_.end() || found->second == BinaryFiles()) return std::nullopt;
  return found->second;
}

void LocalLoader::Start(std::shared_ptr<Load> load) {
  const std::optional<BinaryFiles> files = FilesOf(load->id);
  if (!files) {
    IndexPtr index = cache_.Open(load->id, load->current, IsAnyIndex);
    if (index) return load->Finish(std::move(index));
    return load->Finish(
        absl::NotFoundError(fmt::format("no file or index has the build-id {}", load->id.Hex())));
  }
  const absl::StatusOr<IndexName> name = NameOfLocalIndex(*files);
  if (!name.ok()) return load->Finish(name.status());
  const auto is_of_these_files = [&](const IndexName& cached) { return cached == *name; };
  if (IndexPtr index = cache_.Open(load->id, load->current, is_of_these_files)) {
    return load->Finish(std::move(index));
  }
  load->TakeLong(nullptr);
  builds_.Post([this, load, files, name] {
    load->Finish(Guarded([&] { return Build(*load, *files, *name); }));
  });
}

absl::StatusOr<IndexPtr> LocalLoader::Build(Load& load, const BinaryFiles& files,
                                            const IndexName& name) {
  ASSIGN_OR_RETURN(const ScratchDir scratch, cache_.NewScratch());
  const std::filesystem::path output = scratch.path() / "index";
  const IndexOptions options = {
      .threads = AvailableCores(),
      .progress = [&](std::string_view phase, double done) { load.Report(phase, done); },
  };
  RETURN_IF_ERROR(BuildIndex(files, output, options));
  return cache_.Add(load.id, name, output);
}

}  // namespace typesight
